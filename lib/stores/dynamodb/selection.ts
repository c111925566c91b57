import type { AttributeValue, DynamoDBClient, TableDescription } from '@aws-sdk/client-dynamodb';
import type { Json } from '../../core/json.js';
import { Placeholders } from '../../table/expressions.js';
import type { Values } from '../links.js';
import { type Claimed, Claims, isEmpty } from '../shared/claims.js';
import type { Generation } from '../shared/generation.js';
import type { Subject } from '../shared/template.js';
import { type Scan, type ScanPage, scanOf } from '../whole-store.js';
import { type DynamoDbConfig, keepsItems } from './config.js';
import { Disputes } from './disputes.js';
import { isOverwritten, membersIn } from './fields.js';
import { type AttributeTest, type Layout, usableLayout } from './layout.js';
import { filterExpression, keyCondition, narrowingOf } from './narrowing.js';
import { type PartitionCursor, partitionsOf, type Queries, readPartitions } from './partitions.js';
import { attributeOf, projectionOf } from './paths.js';
import { INSPECTED_PAGE, type Lane, type Read, readPage } from './reader.js';
import type { SortRange } from './sort-ranges.js';
import type { Context } from './tables.js';
import { textOf, type WireItem } from './values.js';
import { generationOfItem, type TableWay, wayOf, waysInto } from './ways.js';
import { wholeTable } from './whole-table.js';

export type ReadCursor = readonly Lane[] | PartitionCursor;

export interface Search {
  /** The table is read with strong consistency. */
  readonly source: 'table' | 'index';
  /** For a locator with a link: the values to look for. */
  readonly values: Values | undefined;
  /** An attribute to read besides those that the selection needs. */
  readonly field?: string;
}

export interface Located {
  /** Of every generation, and whoever else has a claim to them. */
  readonly items: WireItem[];
  readonly next?: ReadCursor;
}

export interface Member {
  readonly item: WireItem;
  readonly value: AttributeValue;
  /** In its set or list, as that was read. */
  readonly position: number;
}

/** Where nothing sets a rate. */
const READS_PER_PAGE = 2048;

/** Which items of one resource are one tenant's. */
export class Selection {
  readonly config: DynamoDbConfig;
  readonly layout: Layout;
  readonly way: TableWay;
  readonly claims: Claims<WireItem>;
  /** The attributes that decide whether an item is the tenant's. */
  readonly deciding: readonly string[];
  private readonly disputes: Disputes;
  private readonly subject: Subject;
  private readonly table: TableDescription;
  private readonly scan: Scan;

  /** Throws `Unverifiable` if the resource does not fit the table. */
  constructor(table: TableDescription, context: Context, resource: string = context.name) {
    const config = context.peers[resource] ?? context.config;
    this.config = config;
    this.subject = context.subject;
    this.table = table;
    this.scan = scanOf(context, READS_PER_PAGE);
    this.layout = usableLayout(table, config, context.subject);
    this.way = wayOf(resource, config, this.layout, context);
    const others = waysInto(table, config, context).filter(
      (way) => way.resource !== resource && !keepsItems(way.config) && !keepsItems(config),
    );
    const [partitionKey = ''] = this.layout.key;
    const findingName = (item: WireItem): string => `dynamodb:${config.table}:${textOf(item[partitionKey])}`;
    this.claims = new Claims(this.way, others, findingName, context);
    this.disputes = new Disputes(this.way, others, context);
    const rivals = others.filter((way) => this.claims.rivals.includes(way));
    this.deciding = [...new Set([this.way, ...rivals].flatMap(({ attributes }) => attributes))];
  }

  /** False where the table's own key does as well, or where the index lacks an attribute that is tested. */
  get usesIndex(): boolean {
    const { key, indexKey, projected } = this.layout;
    if (!indexKey || indexKey[0] === key[0] || this.queried(key)) return false;
    return !projected || this.tested.every((name) => projected.includes(name));
  }

  /** An index leaves out the items that lack any part of its key. */
  get indexCanHideItems(): boolean {
    const { key, indexKey = [], tests } = this.layout;
    return indexKey.some((name) => !key.includes(name) && !tests.some(({ attribute }) => attribute === name));
  }

  /** The attributes that `claim` needs. */
  get tested(): string[] {
    return [...this.deciding, ...this.disputes.attributes, ...Object.keys(this.config.set ?? {})];
  }

  /** No query of the table finds its items. */
  private get needsScan(): boolean {
    return !this.queried(this.layout.key);
  }

  /** A page of the whole table, which other jobs may share. */
  everyItem(client: DynamoDBClient, from: Json | undefined, signal: AbortSignal): Promise<ScanPage<WireItem>> {
    // Format 1 stored a list of segments. Such a scan starts again.
    return this.scan(wholeTable(client, this.table), Array.isArray(from) ? undefined : from, signal);
  }

  /** A page of the table's items, as the verifier reads them. `field` is an attribute to read besides. */
  async find(
    client: DynamoDBClient,
    { values, field }: Omit<Search, 'source'>,
    from: Json | undefined,
    signal: AbortSignal,
  ): Promise<{ readonly items: WireItem[]; readonly next?: Json; readonly isScanned?: true }> {
    if (!this.needsScan) {
      return this.read(
        client,
        { source: 'table', values, field },
        from as ReadCursor | undefined,
        INSPECTED_PAGE,
        signal,
      );
    }
    if (values && !from && (await isEmpty(values, signal))) return { items: [] };
    const { items, next } = await this.everyItem(client, from, signal);
    return { items: await this.pending(items, values, signal), next, isScanned: true };
  }

  /** At most `limit` items. Those that `set` or `member` has dealt with are left out. */
  async read(
    client: DynamoDBClient,
    search: Search,
    from: ReadCursor | undefined,
    limit: number,
    signal: AbortSignal,
  ): Promise<Located> {
    const { values } = search;
    if (values && !from && (await isEmpty(values, signal))) return { items: [] };
    const queries = this.queries(search);
    if (queries && (!queries.only || (from && 'open' in from))) {
      return readPartitions(client, queries, from as PartitionCursor | undefined, limit, signal);
    }
    return readPage(client, this.request(search, queries?.only), from as Lane[] | undefined, limit, signal);
  }

  /** Undefined if the search needs a Scan. `only` is the key, where the tenant has one partition. */
  queries(search: Search): (Queries & { readonly only?: AttributeValue }) | undefined {
    const { key, indexKey = [], types } = this.layout;
    const sourceKey = search.source === 'index' ? indexKey : key;
    const test = this.queried(sourceKey);
    const partitions = test && partitionsOf(test, types.get(test.attribute), this.subject, search.values);
    if (!partitions) return undefined;
    const sortKey = sourceKey.length === 2 ? sourceKey[1] : undefined;
    return { ...partitions, sortKey, query: (value, range) => this.request(search, value, range) };
  }

  generationOf(item: WireItem): Generation {
    return generationOfItem(item, this.config, this.subject);
  }

  /** Sorts items that were read with the tenant's own values. `set` and `member` may change anyone's item. */
  async claim(items: readonly WireItem[], signal: AbortSignal): Promise<Claimed<WireItem>> {
    const current = items.filter((item) => this.generationOf(item) === 'this');
    if (keepsItems(this.config)) return this.claims.withoutDeclared(current);
    return this.disputes.without(await this.claims.claim(current, signal));
  }

  /** Under `member`, those that must go. Each is tested as if it were the whole attribute. */
  async membersIn(items: readonly WireItem[], values: Values | undefined, signal: AbortSignal): Promise<Member[]> {
    const { attribute = '' } = this.config;
    const members = new Map<WireItem, Member>();
    for (const item of items) {
      membersIn(attributeOf(item, attribute)).forEach((value, position) => {
        members.set({ ...item, [attribute]: value }, { item, value, position });
      });
    }
    const located = await this.claims.located([...members.keys()], values, signal);
    return located.flatMap((each) => members.get(each) ?? []);
  }

  /** Those that the locator finds, and that `set` or `member` has yet to deal with. */
  async pending(items: readonly WireItem[], values: Values | undefined, signal: AbortSignal): Promise<WireItem[]> {
    const { set, member } = this.config;
    if (member) return [...new Set((await this.membersIn(items, values, signal)).map(({ item }) => item))];
    return (await this.claims.located(items, values, signal)).filter((item) => !set || !isOverwritten(item, set));
  }

  /** The test that gives whole partitions of a table or an index with this key. */
  private queried([partitionKey]: readonly string[]): AttributeTest | undefined {
    return this.layout.tests.find(({ attribute, match }) => attribute === partitionKey && match === 'exact');
  }

  /** A Query of one partition, or a Scan. */
  private request({ source, values, field }: Search, partition: AttributeValue | undefined, range?: SortRange): Read {
    const { layout, subject, config } = this;
    const sourceKey = source === 'index' ? (layout.indexKey ?? []) : layout.key;
    const key = [...new Set([...layout.key, ...sourceKey])];
    const [partitionKey = '', sortKey] = sourceKey;
    const all = layout.tests.map((test) => narrowingOf(test, key.includes(test.attribute), layout, subject));
    const filters = partition ? all.filter(({ attribute }) => !sourceKey.includes(attribute)) : all;
    const keys = partition && [
      { attribute: partitionKey, operator: '=' as const, values: [partition] },
      // A range lies between keys that passed the locator's own test of the sort key.
      ...(range && sortKey
        ? [{ attribute: sortKey, operator: 'between' as const, values: range }]
        : all.filter(({ attribute }) => attribute === sortKey)),
    ];
    const use = new Placeholders();
    const input = {
      TableName: config.table,
      ...(source === 'index' ? { IndexName: config.index } : { ConsistentRead: true }),
      KeyConditionExpression: keys && keyCondition(keys, use),
      FilterExpression: filterExpression(filters, use),
      ProjectionExpression: projectionOf([...key, ...this.tested, ...(field ? [field] : [])], use),
      ...use.used(),
    };
    return { input, key, select: (items, signal) => this.pending(items, values, signal) };
  }
}
