import { type AttributeValue, type DynamoDBClient, QueryCommand } from '@aws-sdk/client-dynamodb';
import { inParallel } from '../../core/in-parallel.js';
import type { Lane, Read } from './reader.js';
import { loadKey, pick, type SavedKey, saveKey, type WireItem } from './values.js';

/** Of the sort key. Both ends are included. */
export type SortRange = readonly [from: AttributeValue, to: AttributeValue];

export interface SortedPartition {
  readonly sortKey: string;
  query(range: SortRange | undefined): Read;
}

/** The items from one real key to another. A piece that a single probe read whole is not worth cutting. */
type Piece = { readonly first: WireItem; readonly last: WireItem; readonly isLarge: boolean };

const MAX_SORT_KEY_BYTES = 1024;
const SMALLEST_NUMBER = 1e-130;
/** Stray keys, such as one `PROFILE` among many `ORDER#`, each cost a round. */
const MAX_ROUNDS = 8;
const PROBES_IN_FLIGHT = 16;

/** Splits where two sequences first differ. It is below `high`, and at least `low` unless that goes on with `top`. */
function halfway(low: readonly number[], high: readonly number[], top: number): number[] {
  const at = low.findIndex((unit, n) => unit !== high[n]);
  return at < 0 ? [...low] : [...low.slice(0, at), ((low[at] as number) + (high[at] as number)) >> 1, top];
}

/** At least `low` and below `high`, in DynamoDB's order. Undefined if they are too close to tell apart. */
export function midpoint(low: AttributeValue, high: AttributeValue): AttributeValue | undefined {
  if (low.N !== undefined) {
    const [from, to] = [Number(low.N), Number(high.N)];
    const middle = Math.abs(from + to) < 2 * SMALLEST_NUMBER ? 0 : (from + to) / 2;
    return from < middle && middle < to ? { N: String(middle) } : undefined;
  }
  const bytesOf = ({ B, S = '' }: AttributeValue): Buffer => (B ? Buffer.from(B) : Buffer.from(S));
  const pointsOf = ({ S = '' }: AttributeValue): number[] => Array.from(S, (each) => each.codePointAt(0) as number);
  // Half of a surrogate pair is no character, so the nearest one below stands in for it.
  const characterOf = (point: number): string => String.fromCodePoint(point >> 11 === 0x1b ? 0xd7ff : point);
  const middle = low.B
    ? { B: Uint8Array.from(halfway([...low.B], [...bytesOf(high)], 0xff)) }
    : { S: halfway(pointsOf(low), pointsOf(high), 0x10ffff).map(characterOf).join('') };
  const isUsable = (value: AttributeValue, bytes = bytesOf(value)): boolean =>
    bytes.length <= MAX_SORT_KEY_BYTES && bytes.compare(bytesOf(low)) >= 0 && bytes.compare(bytesOf(high)) < 0;
  return [middle, low].find((value) => isUsable(value));
}

export function rangeOf({ range }: Lane, sortKey: string): SortRange | undefined {
  const valueIn = (key: SavedKey): AttributeValue => loadKey(key)[sortKey] as AttributeValue;
  return range && [valueIn(range[0]), valueIn(range[1])];
}

/**
 * Cuts what is left of one partition into about `count` lanes. DynamoDB does not say where the
 * items lie, so each cut halves the span between two real keys, and then finds the real keys on either side.
 */
export async function cutLane(
  client: DynamoDBClient,
  { sortKey, query }: SortedPartition,
  lane: Lane,
  { count, probeSize }: { readonly count: number; readonly probeSize: number },
  abortSignal: AbortSignal,
): Promise<Lane[]> {
  const sortOf = (item: WireItem): AttributeValue => item[sortKey] as AttributeValue;

  async function probe(
    range: SortRange | undefined,
    from: WireItem | 'end',
  ): Promise<{ key?: WireItem; isLarge: boolean }> {
    const { input, key } = query(range);
    const start = from === 'end' ? { ScanIndexForward: false } : { ExclusiveStartKey: from };
    const command = new QueryCommand({ ...input, ...start, Limit: probeSize });
    const { Items = [], LastEvaluatedKey } = await client.send(command, { abortSignal });
    const nearest = Items[0] ?? LastEvaluatedKey;
    return { key: nearest && pick(nearest, key), isLarge: LastEvaluatedKey !== undefined };
  }

  async function halve(piece: Piece): Promise<Piece[]> {
    const { first, last, isLarge } = piece;
    const middle = isLarge && midpoint(sortOf(first), sortOf(last));
    const left = middle ? await probe([sortOf(first), middle], 'end') : undefined;
    const right = left?.key && (await probe([sortOf(left.key), sortOf(last)], left.key));
    if (!left?.key || !right?.key) return [piece];
    return [
      { first, last: left.key, isLarge: left.isLarge },
      { first: right.key, last, isLarge: right.isLarge },
    ];
  }

  const range = rangeOf(lane, sortKey);
  const start = await probe(range, loadKey(lane.after ?? []));
  const end = start.isLarge ? await probe(range, 'end') : undefined;
  if (!start.key || !end?.key) return [lane];
  let pieces: Piece[] = [{ first: start.key, last: end.key, isLarge: true }];
  for (let round = 0; round < MAX_ROUNDS && pieces.filter(({ isLarge }) => isLarge).length < 0.75 * count; round++) {
    const halves = (await inParallel(pieces, PROBES_IN_FLIGHT, halve)).flat();
    if (halves.length === pieces.length) break;
    pieces = halves;
  }
  // A small piece goes with the next large one, and the last lane takes all that follows it.
  const ends = pieces
    .filter(({ isLarge }) => isLarge)
    .slice(0, -1)
    .map(({ last }) => last);
  const boundAt = (key: WireItem): SavedKey => saveKey(pick(key, [sortKey]));
  return [loadKey(lane.after ?? []), ...ends].map((after, n) => {
    const until = ends[n];
    return { ...lane, after: saveKey(after), range: until ? [boundAt(after), boundAt(until)] : lane.range };
  });
}
