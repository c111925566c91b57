import { inBatches } from '../../core/batches.js';
import { HOUR, SECOND } from '../../core/duration.js';
import type { Runtime } from '../../core/runtime.js';
import { optimistically } from '../../table/optimistic.js';
import { readRecord, replace } from '../../table/records.js';
import { type Key, MAX_WRITES, type Position, type Table, type Write } from '../../table/table.js';
import { isHeadKey } from '../head.js';
import { listedLedger, refOfLedger } from '../records.js';
import type { KeyScan } from './key-scan.js';
import { RECONCILIATION_PARTITION } from './records.js';

// Heads that 0.1.0 saved are not in the list of ledgers. Only a scan finds them, and only this function may scan.
// It cannot write to a ledger, so it lists a record of its own for each.

type Progress = Key & {
  readonly format: 1;
  readonly version: number;
  /** When each finished scan ended. */
  readonly scannedAt: readonly number[];
  readonly after?: Position;
};

const PROGRESS_KEY: Key = { pk: RECONCILIATION_PARTITION, sk: 'OLD_LEDGERS' };
/** While a deploy rolls out, 0.1.0 can still open a ledger behind the first scan. */
const SECOND_SCAN_AFTER_MS = HOUR;
const LONGEST_TURN_MS = 50 * SECOND;

async function readProgress(table: Table): Promise<Progress> {
  const stored = readRecord<Progress>(await table.get(PROGRESS_KEY), 1);
  return stored ?? { ...PROGRESS_KEY, format: 1, version: 0, scannedAt: [] };
}

export async function areOldLedgersListed(table: Table): Promise<boolean> {
  return (await readProgress(table)).scannedAt.length > 0;
}

function isScanDue({ scannedAt: [first, second] }: Progress, now: number): boolean {
  return first === undefined || (second === undefined && now >= first + SECOND_SCAN_AFTER_MS);
}

function listingOf(head: Key): Write {
  const ref = refOfLedger(head);
  return { put: { pk: RECONCILIATION_PARTITION, sk: `OLD_LEDGER#${ref}`, format: 1, ...listedLedger(ref) } };
}

/** Needs no lease: of two runs that overlap, one loses the race to save its progress, and stops. */
export async function listOldLedgers(
  deps: Runtime & { readonly table: Table; readonly scanKeys: KeyScan },
): Promise<void> {
  const { table, clock } = deps;
  const stopAt = clock.monotonic() + LONGEST_TURN_MS;
  let progress = await readProgress(table);
  while (isScanDue(progress, clock.now()) && clock.monotonic() < stopAt) {
    const { keys, next } = await deps.scanKeys(progress.after);
    const heads = (await table.getMany(keys.filter(isHeadKey))).flatMap((head) => head ?? []);
    const listings = heads.filter((head) => head.wrappedKey && !head.listPk).map(listingOf);
    for (const writes of inBatches(listings, MAX_WRITES))
      await optimistically(deps, async () => ({ writes, result: 0 }));

    const scannedAt = next ? progress.scannedAt : [...progress.scannedAt, clock.now()];
    const { write, record } = replace({ ...progress, scannedAt, after: next });
    if ((await table.transact([write])).status !== 'committed') return;
    progress = record;
  }
}
