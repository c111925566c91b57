import { isUtf8 } from 'node:buffer';
import type { Database, Position } from './database.js';
import type { Key, Search } from './search.js';
import type { Primary, Topology } from './topology.js';

// A sweep looks inside each key that a search finds. SCAN cannot repeat a step exactly, so the keys that take more than
// one part are carried in the cursor, by name.

type Unfinished = {
  readonly fingerprint: string;
  readonly primary: number;
  readonly keys: readonly (readonly [base64: string, from: string])[];
};

/** With neither, the start. With `unfinished` alone, the search has ended. */
export type SweepPosition = { readonly search?: Position; readonly unfinished?: Unfinished };

export interface Visit {
  readonly primary: Primary;
  readonly key: Key;
  /** Absent for the key's first part. */
  readonly from?: string;
  /** About how many entries to read. */
  readonly count: number;
}

export interface Visited<Result> {
  readonly result: Result;
  readonly reads: number;
  readonly next?: string;
}

export interface Swept<Result> {
  readonly topology: Topology;
  readonly results: Result[];
  readonly reads: number;
  readonly next?: SweepPosition;
}

export interface SweepRequest<Result> {
  readonly search: Search;
  /** Narrows the keys of one step. */
  select?(keys: readonly Key[]): Promise<readonly Key[]>;
  /** The keys of one step are visited at once, so their commands are pipelined. */
  visit(visit: Visit): Promise<Visited<Result>>;
  /** It stops after about this many reads. */
  readonly limit: number;
}

const KEYS_PER_STEP = 200;
const STEPS_PER_CALL = 100;
const READS_PER_CALL = 20_000;
const ENTRIES = { least: 10, most: 1000 };
const CURSOR_BYTES = 28_000;

const bytesInCursor = (keys: readonly Key[]): number =>
  keys.reduce((bytes, key) => bytes + (Buffer.byteLength(key) * 4) / 3 + 56, 0);

/** Takes steps so short that all their keys would fit in a cursor. */
function inShortSteps(search: Search, limit: number): Search {
  let count = Math.min(limit, KEYS_PER_STEP);
  return async (connection, cursor) => {
    for (;;) {
      const step = await search(connection, cursor, count);
      if (count === 1 || bytesInCursor(step[1]) <= CURSOR_BYTES) return step;
      count = Math.ceil(count / 2);
    }
  };
}

function keyFrom(base64: string): Key {
  const key = Buffer.from(base64, 'base64');
  return isUtf8(key) ? key.toString() : key;
}

export function sweep<Result>(
  database: Database,
  request: SweepRequest<Result>,
  start: SweepPosition | undefined,
  signal: AbortSignal,
): Promise<Swept<Result>> {
  const limit = Math.min(request.limit, READS_PER_CALL);
  const search = inShortSteps(request.search, limit);

  async function nextKeys({ search: at, unfinished }: SweepPosition) {
    const known = await database.topology(signal);
    if (unfinished?.fingerprint === known.fingerprint) {
      const keys = unfinished.keys.map(([key, from]) => ({ key: keyFrom(key), from }));
      return { topology: known, primary: known.primaries[unfinished.primary], keys, next: at, isSparse: false };
    }
    // A walk for one key ends with the first step that finds any.
    const { topology, found, next } = await database.walk(search, at, 1, signal);
    const { primary, keys: all = [] } = found.at(-1) ?? {};
    const keys = ((await request.select?.(all)) ?? all).map((key) => ({ key, from: undefined }));
    return { topology, primary, keys, next, isSparse: found.length > 1 };
  }

  return database.read(signal, async () => {
    const results: Result[] = [];
    let reads = 0;
    let position = start ?? {};
    for (let steps = 1; ; steps++) {
      const { topology, primary, keys, next, isSparse } = await nextKeys(position);
      const count = Math.min(ENTRIES.most, Math.max(ENTRIES.least, Math.floor(limit / keys.length)));
      const visited = await Promise.all(
        keys.map((key) => request.visit({ ...key, primary: primary as Primary, count })),
      );
      for (const each of visited) {
        results.push(each.result);
        reads += each.reads;
      }
      const left = keys.flatMap(({ key }, n) => {
        const from = visited[n]?.next;
        return from === undefined ? [] : [[Buffer.from(key).toString('base64'), from] as const];
      });
      if (!next && left.length === 0) return { topology, results, reads };
      // The walk may have surveyed again, which makes new primaries of the same connections.
      const at = topology.primaries.findIndex(({ connection }) => connection.name === primary?.connection.name);
      const unfinished = { fingerprint: topology.fingerprint, primary: at, keys: left };
      position = { search: next, ...(left.length > 0 && { unfinished }) };
      if (reads >= limit || isSparse || steps === STEPS_PER_CALL) return { topology, results, reads, next: position };
    }
  });
}
