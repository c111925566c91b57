import type { Database } from './database.js';
import type { Position } from './scan.js';

export interface SweepPage {
  readonly size: number;
  /** Absent on the last. */
  readonly next?: Position;
  /** Returns how many of its items it erased. */
  erase(signal: AbortSignal): Promise<number>;
}

/** Lists a page of a resource that deletes no rows, and so needs none of their planning. */
export type Sweep = (database: Database, at: Position, limit: number, signal: AbortSignal) => Promise<SweepPage>;
