import { readRecord } from '../../../table/records.js';
import type { Key, Table } from '../../../table/table.js';
import { scanPartition } from '../../../tasks/scan-wait.js';

/** One store's scans. It decides only when a batch may read, so losing it costs reads and no result. */
export type ScanRecord = Key & {
  readonly format: 1;
  readonly version: number;
  /** The worker that has a batch, and when that worker must be dead. */
  readonly holder?: string;
  readonly heldUntil: number;
  readonly isLarge: boolean;
  /** When new tasks were last let in. */
  readonly beganAt: number;
};

export async function loadScanRecord(table: Table, store: string): Promise<ScanRecord> {
  const key = { pk: scanPartition(store), sk: 'SCAN' };
  const unscanned = { ...key, format: 1, version: 0, heldUntil: 0, isLarge: false, beganAt: 0 } as const;
  return readRecord<ScanRecord>(await table.get(key), 1) ?? unscanned;
}
