import { z } from 'zod';
import { inParallel } from '../../core/in-parallel.js';
import { type Client, parsed } from './client.js';
import { indexPatterns } from './index-field.js';
import type { OpenSearchConfig } from './kind.js';
import type { Mappings } from './mapping.js';
import { familyOf, inUrls, listOf, matches } from './names.js';

export interface Index {
  readonly name: string;
  readonly isClosed: boolean;
  /** Only the part that was asked for. */
  readonly mappings: Mappings;
  /** By flat name, such as `index.blocks.write`. */
  readonly settings: Readonly<Record<string, unknown>>;
}

export interface Resolution {
  /** Concrete indexes, sorted. */
  readonly names: string[];
  /** Those of the resource's patterns that match nothing. */
  readonly unmatched: string[];
}

const REQUESTS_IN_FLIGHT = 4;

/** What a name or a pattern stands for. */
export interface Listing {
  readonly indices: readonly {
    readonly name: string;
    readonly attributes: string[];
    readonly aliases?: string[];
    readonly data_stream?: string;
  }[];
  readonly aliases: readonly { readonly name: string; readonly indices: string[] }[];
  readonly data_streams: readonly { readonly name: string; readonly backing_indices: string[] }[];
}

const NAMES = z.array(z.string());
const RESOLVED: z.ZodType<Listing> = z.object({
  indices: z.array(
    z.object({ name: z.string(), attributes: NAMES, aliases: NAMES.optional(), data_stream: z.string().optional() }),
  ),
  aliases: z.array(z.object({ name: z.string(), indices: NAMES })),
  data_streams: z.array(z.object({ name: z.string(), backing_indices: NAMES })),
});
const DESCRIBED = z.record(
  z.string(),
  z.object({ mappings: z.custom<Mappings>().optional(), settings: z.record(z.string(), z.unknown()) }),
);
const COLD = z.object({ pagination_id: z.string().nullish(), indices: z.array(z.object({ index: z.string() })) });

/** An index may be named after any tenant, so a message holds only the catalog's own text, and the index's UUID. */
export function labelOf({ name, settings }: Index, { index }: OpenSearchConfig): string {
  return indexPatterns(index).included.includes(name) ? name : `${index} (index UUID ${settings['index.uuid']})`;
}

export function lookUp(client: Client, pattern: string, signal: AbortSignal): Promise<Listing> {
  return client.call({ path: ['_resolve', 'index', pattern], query: { expand_wildcards: 'all' } }, RESOLVED, signal);
}

/** Only concrete indexes are ever searched, so an alias's filter or routing hides nothing. */
export async function resolve(client: Client, index: string, signal: AbortSignal): Promise<Resolution> {
  const { included, excluded } = indexPatterns(index);
  const found = await inParallel([...included, ...excluded], 1, async (pattern) => {
    const { indices, aliases, data_streams } = await lookUp(client, pattern, signal);
    return [
      ...indices.map(({ name }) => name),
      ...aliases.flatMap((alias) => alias.indices),
      ...data_streams.flatMap((stream) => stream.backing_indices),
    ];
  });
  const leftOut = new Set(found.slice(included.length).flat());
  const names = [...new Set(found.flat())].filter((name) => !leftOut.has(name)).sort();
  return { names, unmatched: included.filter((_, position) => found[position]?.every((name) => leftOut.has(name))) };
}

/** With `fields`, it reads only the part of each mapping that bears on them. */
export async function describe(
  client: Client,
  names: readonly string[],
  fields: readonly string[] | undefined,
  signal: AbortSignal,
): Promise<Index[]> {
  const mappings = fields?.map((name) => `*.mappings.properties.${name.split('.')[0]}`) ?? ['*.mappings'];
  const paths = new Set(['*.settings', '*.mappings._source', ...mappings]);
  const query = { flat_settings: 'true', filter_path: [...paths].join(',') };
  const batches = await inParallel(inUrls(names.map((name) => ({ name }))), REQUESTS_IN_FLIGHT, async (batch) => {
    const { indices } = await lookUp(client, listOf(batch), signal);
    const described = await client.call({ path: [listOf(batch)], query }, DESCRIBED, signal);
    return batch.map(({ name }) => ({
      name,
      isClosed: indices.some((index) => index.name === name && index.attributes.includes('closed')),
      mappings: described[name]?.mappings ?? {},
      settings: described[name]?.settings ?? {},
    }));
  });
  return batches.flat();
}

/** What Amazon OpenSearch Service has detached from the cluster. Undefined where there is no cold storage. */
export async function coldIndexes(client: Client, signal: AbortSignal): Promise<string[] | undefined> {
  const names: string[] = [];
  for (let body: object | undefined; ; ) {
    const reply = await client.send(
      { path: ['_cold', 'indices', '_search'], query: { page_size: '2000' }, body },
      signal,
    );
    // The service answers 401 for a path that a domain does not offer.
    const isUnknown =
      [400, 404, 405].includes(reply.status) || (reply.status === 401 && /not allowed/.test(reply.body));
    if (isUnknown && !body) return undefined;
    const { indices, pagination_id } = parsed(reply, COLD);
    names.push(...indices.map(({ index }) => index));
    if (indices.length === 0 || !pagination_id) return names;
    body = { pagination_id };
  }
}

/** A cold index cannot be resolved through its alias, so one that is named like the alias's others counts too. */
export function wouldCover(index: string, resolved: readonly string[], cold: string): boolean {
  const { included, excluded } = indexPatterns(index);
  const fits = (pattern: string): boolean => matches(pattern, cold) || matches(pattern, familyOf(cold));
  const indirect = resolved.filter((name) => !included.some((pattern) => matches(pattern, name)));
  return !excluded.some(fits) && (included.some(fits) || indirect.some((name) => familyOf(name) === familyOf(cold)));
}
