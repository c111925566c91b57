import { isoTime } from '../../core/clock.js';
import { invalidField } from '../../core/errors.js';
import { inParallel } from '../../core/in-parallel.js';
import type { Vault } from '../../core/ports.js';
import { readRecord } from '../../table/records.js';
import type { Key, Position, Table } from '../../table/table.js';
import { KMS_CONCURRENCY } from '../entries.js';
import {
  listedAt,
  PAYOUT_STATES,
  type Payee,
  type Payout,
  type PayoutState,
  payoutKey,
  payoutsIn,
} from '../records.js';
import { ledgerCiphers, payeeOf, providerReferenceOf } from './payees.js';
import { afterRestore, isInDoubt, type RestoreDeps, readRestoredAt } from './restore.js';
import { isStuck, STUCK_AFTER_MS } from './states.js';

interface ListDeps extends RestoreDeps {
  readonly vault: Vault;
}

export type PayoutView = Payee &
  Pick<
    Payout,
    | 'payoutId'
    | 'state'
    | 'generation'
    | 'currency'
    | 'amount'
    | 'reportedBy'
    | 'approvedBy'
    | 'releasedBy'
    | 'afterClosure'
  > & {
    readonly createdAt: string;
    readonly stuck: boolean;
    readonly afterRestore?: true;
    readonly reportedAt?: string;
    readonly approvedAt?: string;
    readonly providerReference?: string;
  };

export interface PayoutFilter {
  readonly state?: PayoutState | undefined;
  readonly payoutId?: string | undefined;
  readonly next?: string | undefined;
}

const PAGE = 100;

/** A page's `next`: the last payout's state, time of creation and id. */
export const PAYOUT_CURSOR: RegExp = new RegExp(`^(${PAYOUT_STATES.join('|')})\\.\\d{15}\\.[0-9a-f]{32}$`);

async function viewOf(
  deps: ListDeps,
  payout: Payout,
  restoredAt: number | undefined,
  cipherOf = ledgerCiphers(deps),
): Promise<PayoutView> {
  const { payoutId, state, generation, currency, amount, createdAt, reportedBy, reportedAt, afterClosure } = payout;
  const cipher = await cipherOf(payout.ref);
  return {
    payoutId,
    state,
    ...payeeOf(cipher, payout),
    generation,
    currency,
    amount,
    createdAt: isoTime(createdAt),
    stuck: isStuck(payout, deps.clock.now()),
    reportedBy,
    reportedAt: reportedAt === undefined ? undefined : isoTime(reportedAt),
    afterClosure,
    afterRestore: isInDoubt(payout, restoredAt) || undefined,
    releasedBy: payout.releasedBy,
    approvedBy: payout.approvedBy,
    approvedAt: payout.approvedAt === undefined ? undefined : isoTime(payout.approvedAt),
    providerReference: providerReferenceOf(cipher, payout),
  };
}

export async function viewPayout(deps: ListDeps, payout: Payout): Promise<PayoutView> {
  const restoredAt = await readRestoredAt(deps);
  return viewOf(deps, afterRestore(payout, restoredAt), restoredAt);
}

function resumeAt(cursor: string, states: readonly PayoutState[]): { index: number; after: Position } {
  const [name, createdAt, payoutId = ''] = cursor.split('.');
  const state = states.find((each) => each === name);
  if (!state) throw invalidField('next', 'comes from a list of another state');
  const after = { ...payoutKey(payoutId), ...listedAt(state, Number(createdAt), payoutId) };
  return { index: states.indexOf(state), after };
}

/** States are listed in the order that payouts move through them, so one that moves meanwhile is not missed. */
async function pageOfKeys(table: Table, { state, next }: PayoutFilter): Promise<{ keys: Key[]; next?: string }> {
  const states = state ? [state] : PAYOUT_STATES;
  const start = next === undefined ? undefined : resumeAt(next, states);
  const keys: Key[] = [];
  for (const [index, each] of states.slice(start?.index).entries()) {
    const page = await table.query({ ...payoutsIn(each), limit: PAGE, after: index === 0 ? start?.after : undefined });
    keys.push(...page.items.map(({ pk, sk }) => ({ pk, sk })));
    const last = page.next?.listSk ?? (keys.length >= PAGE ? page.items.at(-1)?.listSk : undefined);
    if (last) return { keys, next: `${each}.${last}` };
  }
  return { keys };
}

export async function listPayouts(
  deps: ListDeps,
  filter: PayoutFilter,
): Promise<{ payouts: PayoutView[]; next?: string }> {
  const { keys, next } = filter.payoutId
    ? { keys: [payoutKey(filter.payoutId)] }
    : await pageOfKeys(deps.table, filter);
  // The index lags, and a payout that it still shows as pending would be paid again.
  const items = await deps.table.getMany([...new Map(keys.map((key) => [key.pk, key])).values()]);
  const restoredAt = await readRestoredAt(deps);
  const current = items
    .flatMap((item) => readRecord<Payout>(item, 1) ?? [])
    .map((payout) => afterRestore(payout, restoredAt))
    .filter(({ state }) => state === (filter.state ?? state));
  const cipherOf = ledgerCiphers(deps);
  return {
    payouts: await inParallel(current, KMS_CONCURRENCY, (each) => viewOf(deps, each, restoredAt, cipherOf)),
    next,
  };
}

/** Counts up to a page. */
export async function countAwaitingApproval(table: Table): Promise<number> {
  return (await table.query({ ...payoutsIn('awaiting-approval'), limit: PAGE })).items.length;
}

/** Counts up to a page in each state. It goes by age alone, so it also finds a payout that runs keep failing on. */
export async function countStuck({ table, clock }: Omit<ListDeps, 'vault'>): Promise<number> {
  const pages = await Promise.all(
    [...STUCK_AFTER_MS].map(([state, ageMs]) => table.query({ ...payoutsIn(state, clock.now() - ageMs), limit: PAGE })),
  );
  return pages.flatMap(({ items }) => items).length;
}
