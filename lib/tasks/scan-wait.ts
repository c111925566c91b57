import { isoTime } from '../core/clock.js';
import type { Item } from '../table/table.js';

/** In the order in which they are served. A `follow-up` does not wait for `scanInterval`. */
const TURNS = ['under-way', 'follow-up', 'new'] as const;
export type Turn = (typeof TURNS)[number];

/** A task's place in the line for a scan that jobs share. Whoever gets its message tries to start that scan. */
export type ScanWait = {
  /** A digest of the store's address. */
  readonly store: string;
  readonly turn: Turn;
  readonly since: number;
  /** If no other job was running: how many of this job's tasks the scan should serve. */
  readonly expects?: number;
  /** When `scanInterval` lets it begin, if it has had to wait for that. */
  readonly until?: number;
};

export function scanPartition(store: string): string {
  return `SCAN#${store}`;
}

/** The attributes that list a waiting task in the `due` index, under its store. */
export function scanEntry(wait: ScanWait | undefined): { duePk?: string; dueSk?: string } {
  return {
    duePk: wait && scanPartition(wait.store),
    dueSk: wait && `${TURNS.indexOf(wait.turn)}#${isoTime(wait.since)}`,
  };
}

export function readScanEntry({ dueSk }: Item): Pick<ScanWait, 'turn' | 'since'> {
  const [turn, since = ''] = String(dueSk).split('#');
  return { turn: TURNS[Number(turn)] as Turn, since: Date.parse(since) };
}
