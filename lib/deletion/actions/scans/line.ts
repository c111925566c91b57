import { MINUTE, SECOND } from '../../../core/duration.js';
import { queryFirst, type Table } from '../../../table/table.js';
import { readScanEntry, type ScanWait, scanPartition } from '../../../tasks/scan-wait.js';
import { pointerTo, type TaskPointer } from '../../../tasks/task.js';
import type { ScanRecord } from './record.js';

/** Each task may hold three sockets, and Lambda allows 1,024. Any more are served by the next batch, at once. */
export const MAX_BATCH = 250;
/** Jobs that close together arrive one by one, so a scan begins when none has come for this long. */
export const GATHER_MS: number = 3 * SECOND;
const LONGEST_GATHER_MS = 2 * MINUTE;

export type Waiter = TaskPointer & Pick<ScanWait, 'turn' | 'since'>;

export const isSameTask = (a: TaskPointer, b: TaskPointer): boolean => a.jobId === b.jobId && a.target === b.target;

/** The first of the tasks that wait for a store. It reads an index, which may be a moment behind. */
export async function loadLine(table: Table, store: string): Promise<Waiter[]> {
  const items = await queryFirst(table, { index: 'due', partition: scanPartition(store) }, MAX_BATCH);
  return items.map((item) => ({ ...pointerTo(item), ...readScanEntry(item) }));
}

/** When a task's turn comes. A large store lets new tasks in once in an interval, and then all that were waiting. */
export function turnAt(
  { turn, since }: Pick<ScanWait, 'turn' | 'since'>,
  { isLarge, beganAt }: ScanRecord,
  intervalMs: number,
): number {
  return isLarge && turn === 'new' && since > beganAt ? beganAt + intervalMs : 0;
}

export function lastIn(line: readonly Waiter[]): Waiter | undefined {
  return line.reduce<Waiter | undefined>((last, each) => (last && last.since > each.since ? last : each), undefined);
}

/** When no more tasks are expected. `caller` is the one that asks. */
export function gatheredAt(line: readonly Waiter[], caller: Waiter & Pick<ScanWait, 'expects'>): number {
  const isWhole = line.every(({ jobId }) => jobId === caller.jobId) && line.length >= (caller.expects ?? MAX_BATCH);
  if (isWhole || line.length >= MAX_BATCH || line.some(({ turn }) => turn === 'under-way')) return 0;
  const times = line.map(({ since }) => since);
  return Math.min(Math.max(...times) + GATHER_MS, Math.min(...times) + LONGEST_GATHER_MS);
}
