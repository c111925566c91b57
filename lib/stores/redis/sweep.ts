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
  /** The result for a key whose name says enough. It is not visited, and counts as one read. */
  glance?(key: Key): Result | undefined;
  /** The keys of one step are visited at once, so their commands are pipelined. */
  visit(visit: Visit): Promise<Visited<Result>>;
  /** It stops after about this many reads. */
  readonly limit: number;
}

const KEYS_PER_STEP = { first: 200, most: 1000 };
const STEPS_PER_CALL = 100;
const READS_PER_CALL = 20_000;
const ENTRIES = { least: 10, most: 1000 };
const CURSOR_BYTES = 28_000;

const bytesInCursor = (keys: readonly Key[]): number =>
  keys.reduce((bytes, key) => bytes + (Buffer.byteLength(key) * 4) / 3 + 56, 0);

interface Sorted<Result> {
  readonly glanced: readonly Result[];
  readonly toVisit: readonly Key[];
}

/** Takes steps so short that all the keys to visit would fit in a cursor. `sorted` has each step's keys. */
function inShortSteps<Result>(
  { search, glance }: SweepRequest<Result>,
  limit: number,
  sorted: WeakMap<readonly Key[], Sorted<Result>>,
): Search {
  let count = Math.min(limit, KEYS_PER_STEP.first);
  return async (connection, cursor) => {
    for (;;) {
      const step = await search(connection, cursor, count);
      const results = step[1].map((key) => glance?.(key));
      const toVisit = step[1].filter((_, n) => results[n] === undefined);
      const bytes = bytesInCursor(toVisit);
      if (count === 1 || bytes <= CURSOR_BYTES) {
        if (glance && bytes < CURSOR_BYTES / 4) count = Math.min(2 * count, limit, KEYS_PER_STEP.most);
        sorted.set(step[1], { glanced: results.filter((result) => result !== undefined), toVisit });
        return step;
      }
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
  const sorted = new WeakMap<readonly Key[], Sorted<Result>>();
  const search = inShortSteps(request, limit, sorted);

  async function nextKeys({ search: at, unfinished }: SweepPosition) {
    const known = await database.topology(signal);
    if (unfinished?.fingerprint === known.fingerprint) {
      const keys = unfinished.keys.map(([key, from]) => ({ key: keyFrom(key), from }));
      return {
        topology: known,
        primary: known.primaries[unfinished.primary],
        keys,
        glanced: [],
        next: at,
        isSparse: false,
      };
    }
    // A walk for one key ends with the first step that finds any.
    const { topology, found, next } = await database.walk(search, at, 1, signal);
    const { primary, keys: all = [] } = found.at(-1) ?? {};
    const { glanced = [], toVisit = [] } = sorted.get(all) ?? {};
    const keys = ((await request.select?.(toVisit)) ?? toVisit).map((key) => ({ key, from: undefined }));
    return { topology, primary, keys, glanced, next, isSparse: found.length > 1 };
  }

  return database.read(signal, async () => {
    const results: Result[] = [];
    let reads = 0;
    let position = start ?? {};
    for (let steps = 1; ; steps++) {
      const { topology, primary, keys, glanced, next, isSparse } = await nextKeys(position);
      results.push(...glanced);
      reads += glanced.length;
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
