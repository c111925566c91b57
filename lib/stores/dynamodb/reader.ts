import { type DynamoDBClient, QueryCommand, ScanCommand, type ScanCommandInput } from '@aws-sdk/client-dynamodb';
import { inParallel } from '../../core/in-parallel.js';
import { Placeholders } from '../../table/expressions.js';
import { projectionOf } from './paths.js';
import { loadKey, pick, type SavedKey, saveKey, type WireItem } from './values.js';

export interface Read {
  /** A Query if it has a key condition, and otherwise a Scan. */
  readonly input: ScanCommandInput & { readonly KeyConditionExpression?: string };
  /** The attributes that mark a place in it. They must be projected. With none, no reply is cut to fit a page. */
  readonly key: readonly string[];
  /** Picks the wanted items of a reply, in their order, where an expression cannot. */
  readonly select?: (items: WireItem[], signal: AbortSignal) => Promise<WireItem[]>;
}

/** One unfinished part of a read: a segment of a Scan, or a whole Query. */
export type Lane = {
  readonly segment: number;
  readonly after?: SavedKey;
  /** For a Query that was cut: the sort keys at which this lane began, and ends. */
  readonly range?: readonly [SavedKey, SavedKey];
  /** How many items DynamoDB last had to read for each that passed the filter. */
  readonly sparseness: number;
};

export interface ReadPage {
  readonly items: WireItem[];
  readonly next?: readonly Lane[];
}

/** For a read that erases nothing. */
export const INSPECTED_PAGE = 8000;
/** Segments lie in different partitions, so they spread the deletes as well as the reads. */
const SEGMENTS = 8;
/** DynamoDB stops at 1 MB in any case. */
const MAX_READ = 10_000;

/** One request, for at most `share` items. */
export async function advance(
  client: DynamoDBClient,
  { input, key, select }: Read,
  lane: Lane,
  share: number,
  abortSignal: AbortSignal,
): Promise<Required<ReadPage>> {
  // Limit applies before the filter.
  const Limit = Math.min(MAX_READ, share * lane.sparseness);
  const request = { ...input, Limit, ExclusiveStartKey: lane.after && loadKey(lane.after) };
  const reply = await (input.KeyConditionExpression
    ? client.send(new QueryCommand(request), { abortSignal })
    : client.send(new ScanCommand({ ...request, Segment: lane.segment, TotalSegments: SEGMENTS }), { abortSignal }));

  const { Items = [], ScannedCount = 0, LastEvaluatedKey } = reply;
  const wanted = select ? await select(Items, abortSignal) : Items;
  const isCut = wanted.length > share && key.length > 0;
  const items = isCut ? wanted.slice(0, share) : wanted;
  const last = isCut ? pick(items.at(-1) ?? {}, key) : LastEvaluatedKey;
  const sparseness = Math.max(1, Math.floor(wanted.length > 0 ? ScannedCount / wanted.length : lane.sparseness * 8));
  return {
    items,
    next: last ? [{ ...lane, after: saveKey(last), sparseness: Math.min(sparseness, MAX_READ) }] : [],
  };
}

/** So that the batches in flight at any moment are spread over the lanes' partitions. */
export function interleaved(lists: readonly WireItem[][]): WireItem[] {
  const length = Math.max(0, ...lists.map((list) => list.length));
  return Array.from({ length }, (_, position) => lists.flatMap((list) => list.slice(position, position + 1))).flat();
}

/** At most `limit` items, from one request in each lane. A page may be empty and yet not the last. */
export async function readPage(
  client: DynamoDBClient,
  read: Read,
  from: readonly Lane[] | undefined,
  limit: number,
  signal: AbortSignal,
): Promise<ReadPage> {
  const length = read.input.KeyConditionExpression ? 1 : SEGMENTS;
  const lanes = from ?? Array.from({ length }, (_, segment) => ({ segment, sparseness: 1 }));
  const active = lanes.slice(0, limit);
  const share = Math.floor(limit / active.length);
  const pages = await inParallel(active, SEGMENTS, (lane) => advance(client, read, lane, share, signal));
  const next = [...pages.flatMap((page) => page.next), ...lanes.slice(limit)];
  return { items: interleaved(pages.map((page) => page.items)), next: next.length > 0 ? next : undefined };
}

/** A strongly consistent scan of some attributes of every item. */
export function everyItem(TableName: string, key: readonly string[], attributes: readonly string[]): Read {
  const use = new Placeholders();
  const ProjectionExpression = projectionOf([...key, ...attributes], use);
  return { key, input: { TableName, ConsistentRead: true, ProjectionExpression, ...use.used() } };
}
