import { type Clock, isoTime } from '../../core/clock.js';
import { Refusal } from '../../core/errors.js';
import type { TableIdentity } from '../../core/ports.js';
import type { Runtime } from '../../core/runtime.js';
import type { SettlementPolicy } from '../../core/settlement-policy.js';
import { BRAKE_KEY, isRestored, readBrake } from '../../pause/brake.js';
import { optimistically } from '../../table/optimistic.js';
import type { Table } from '../../table/table.js';
import type { Dated, Payout } from '../records.js';
import { readPayout } from './results.js';
import { IN_FLIGHT_MS, isOpen, saveToPay } from './states.js';

export interface RestoreDeps {
  readonly table: Table;
  readonly tableId: TableIdentity;
  readonly clock: Clock;
}

/** Until the pause is lifted, the lost history has no end yet. */
export async function readRestoredAt({ table, tableId }: RestoreDeps): Promise<number | undefined> {
  const [brake, id] = await Promise.all([table.get(BRAKE_KEY).then(readBrake), tableId()]);
  return isRestored(brake, id) ? Number.POSITIVE_INFINITY : brake.restoredAt;
}

/**
 * Whether the history that a restore lost could have paid some of this money. It goes by the money's age and not by a
 * payout's id, because entries that are settled again may fall into other periods, and so under other ids.
 */
export function mayHaveBeenPaid({ owedSince = 0 }: Dated, restoredAt: number | undefined): boolean {
  return restoredAt !== undefined && owedSince <= restoredAt;
}

export function isInDoubt(payout: Payout, restoredAt: number | undefined): boolean {
  return isOpen(payout) && mayHaveBeenPaid(payout, restoredAt);
}

/** A payout in doubt is `unknown`, whatever the copy recorded, so that nobody pays it. */
export function afterRestore(payout: Payout, restoredAt: number | undefined): Payout {
  return isInDoubt(payout, restoredAt) && payout.state !== 'accepted' ? { ...payout, state: 'unknown' } : payout;
}

function checkReleasable(payout: Payout, restoredAt: number | undefined, now: number): void {
  if (restoredAt === undefined || !isInDoubt(payout, restoredAt) || payout.state === 'accepted') {
    const message = `The payout is recorded as ${payout.state}. Only an unknown one marked afterRestore can be reported unpaid.`;
    throw new Refusal('conflict', 'result-conflict', message);
  }
  const safeAt = restoredAt + IN_FLIGHT_MS;
  if (now >= safeAt) return;
  const when = Number.isFinite(safeAt) ? isoTime(safeAt) : 'the pause has been lifted';
  const message = `A request from before the restore may still reach the provider. Check there again after ${when}.`;
  throw new Refusal('conflict', 'payout-in-flight', message);
}

/** Takes a person's word that no payment, under any id, covers a payout in doubt. It is then paid in the usual way. */
export async function releasePayout(
  deps: RestoreDeps & Runtime,
  policy: SettlementPolicy,
  payoutId: string,
  releasedBy: string,
): Promise<Payout> {
  const restoredAt = await readRestoredAt(deps);
  const released = await optimistically(deps, async () => {
    const payout = await readPayout(deps.table, payoutId);
    if (payout.releasedBy && !mayHaveBeenPaid(payout, restoredAt)) return { writes: [], result: payout };
    const now = deps.clock.now();
    checkReleasable(payout, restoredAt, now);
    const unsent = { sent: undefined, attempts: undefined, restated: undefined };
    const { write, record } = saveToPay({ ...payout, ...unsent, owedSince: now, releasedBy }, policy, now);
    return { writes: [write], result: record };
  });
  deps.log.info('payout.released', { payoutId, ref: released.ref });
  return released;
}
