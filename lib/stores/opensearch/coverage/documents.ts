import type { JsonObject } from '../../../core/json.js';
import type { Field, Item, ItemSource, Place, Rule } from '../../coverage/items.js';
import { jsonFields } from '../../coverage/json-fields.js';
import { generalised } from '../../coverage/shapes.js';
import { Client } from '../client.js';
import { indexPatterns } from '../index-field.js';
import { describe, type Index, resolve } from '../indexes.js';
import { locatorOf, type PooledConfig } from '../kind.js';
import { isUnreadable } from '../layout.js';
import { exactFieldNear, fieldOf, hasDocValues, isInSource, isMetadata, leavesOf, type Mappings } from '../mapping.js';
import { hitsAfter } from '../pages.js';
import { type Context, poolsOnCluster } from '../peers.js';
import type { Hit } from '../search.js';
import { resourceLike } from './suggestion.js';

/** Within `index` and after a sequence number, or without one, past it. `size` follows the size of its documents. */
type Position = { readonly index: string; readonly seqNo?: number; readonly size?: number };

/** A catalogued index. `label` is the catalog's own text for it, which stays the same as indexes roll over. */
interface Catalogued {
  readonly label: string;
  readonly resources: Map<string, PooledConfig>;
}

/** An item as this source made it. A copy of one has neither field. */
type Document = Item & { readonly home?: Catalogued; readonly isOwned?: boolean };

/** Stands for the value in the name of a document that has none. No tenant's id can start so. */
export const NO_VALUE = '_id=';
const FIRST_PAGE = 100;
const LARGEST_PAGE = 2000;
const CHARACTERS_PER_PAGE = 4_000_000;
const HOLD_NO_IDS = ['knn_vector', 'binary'];

async function cataloguedIndexes(
  client: Client,
  context: Context,
  signal: AbortSignal,
): Promise<Map<string, Catalogued>> {
  const indexes = new Map<string, Catalogued>();
  for (const [resource, config] of poolsOnCluster(context)) {
    const { included, excluded } = indexPatterns(config.index);
    for (const label of included) {
      for (const name of (await resolve(client, [label, ...excluded].join(',-'), signal)).names) {
        const known = indexes.get(name) ?? { label, resources: new Map() };
        indexes.set(name, known);
        known.resources.set(resource, config);
      }
    }
  }
  return indexes;
}

/** All of the source that can hold an id, and the doc values of the tenant's fields and of what the source lacks. */
function requestFor({ mappings, settings }: Index, configs: readonly PooledConfig[]): { readonly query: object } {
  const leaves = leavesOf(mappings);
  const excludes = leaves.filter((name) => HOLD_NO_IDS.includes(fieldOf(mappings, name)?.type ?? ''));
  const unkept = leaves
    .filter((name) => !isInSource(mappings, name))
    .map((name) => exactFieldNear(mappings, name, undefined)?.name ?? name);
  const wanted = new Set([...configs.map(({ field }) => field), ...unkept]);
  const docvalue_fields = [...wanted]
    .filter((name) => [fieldOf(mappings, name)].some((field) => field && hasDocValues(field)))
    .slice(0, Number(settings['index.max_docvalue_fields_search'] ?? 100));
  const request = { _source: mappings._source?.enabled !== false && { excludes }, docvalue_fields };
  return { ...request, query: { match_all: {} } };
}

/** A resource may name a subfield, such as `tenant_id.keyword`, which the source holds under its parent's name. */
function fieldsOf(hit: Hit, subfields: ReadonlyMap<string, string>, lists: Set<string>): Field[] {
  const written = jsonFields(hit._source, '', lists);
  const fields: Field[] = [];
  for (const [name, path] of subfields) for (const [on, text] of written) if (on === path) fields.push([name, text]);
  const known = fields.concat(written);
  const indexed = jsonFields(hit.fields).filter(
    ([name, text]) => !known.some(([on, each]) => on === name && each === text),
  );
  // The names of the top fields are kept too, since an application may make a field for each tenant.
  const names = Object.keys(hit._source ?? {}).map((name): Field => ['_source', name]);
  return known.concat(indexed, names);
}

export function ruleOf(
  resource: string,
  config: PooledConfig,
  appliesTo: (item: Item) => boolean,
  couldBe?: (name: string) => boolean,
): Rule {
  const test = { on: config.field, template: locatorOf(config).template };
  return config.member
    ? { resource, tests: [], member: { ...test, couldBe }, appliesTo }
    : { resource, tests: [{ ...test, match: 'exact' }], generationField: config.generationField, appliesTo };
}

function partsOf({ key }: Item): { readonly label: string; readonly value: string } {
  const at = key.indexOf(':');
  return { label: key.slice(0, at), value: key.slice(at + 1) };
}

/** The documents of the catalogued indexes. `noTenantData` declares one as `INDEX:VALUE`, or else `INDEX:_id=ID`. */
export function documentsOf(context: Context): ItemSource {
  const client = new Client(context, 'inspect');
  const mappingsByLabel = new Map<string, Mappings>();
  let catalogued = new Map<string, Catalogued>();
  let current: Index | undefined;
  /** The fields that are arrays in the page that was read last. */
  const lists = new Set<string>();
  const isList = (name: string): boolean =>
    name.split('.').some((_, n, parts) => lists.has(parts.slice(0, n + 1).join('.')));

  function itemsOf(hits: readonly Hit[], index: Index, home: Catalogued): Item[] {
    const configs = [...home.resources.values()];
    const named = configs.flatMap(({ field, generationField }) => [field, generationField ?? []].flat());
    const paths = named.map((name) => [name, fieldOf(index.mappings, name)?.sourcePath ?? name] as const);
    const subfields = new Map(paths.filter(([name, path]) => name !== path));
    const ownerFields = configs.flatMap(({ field, member }) => (member ? [] : [field]));
    lists.clear();
    const isOwner = ([on, text]: Field): boolean => text !== '' && ownerFields.includes(on);
    const isDeclared = (name: string): boolean => context.isDeclared(`opensearch:${name}`);
    return hits.map((hit): Document => {
      const keys: Field[] = [['_id', hit._id]];
      if (hit._routing) keys.push(['_routing', hit._routing]);
      const fields = fieldsOf(hit, subfields, lists);
      const values = fields
        .concat(keys)
        .filter(isOwner)
        .map(([, text]) => text);
      const names: string[] = [];
      for (const value of values.length > 0 ? values : [NO_VALUE + hit._id]) {
        names.push(`${home.label}:${value}`, `${index.name}:${value}`);
      }
      return { key: names.find(isDeclared) ?? (names[0] as string), keys, fields, home, isOwned: values.length > 0 };
    });
  }

  function suggest({ on, template, match, isMember, item }: Place): JsonObject | undefined {
    if (match !== 'exact' || template.includes('*') || on === '_source') return undefined;
    const { label } = partsOf(item);
    const field = exactFieldNear(mappingsByLabel.get(label) ?? {}, on, undefined)?.name ?? on;
    const isShared = !isMetadata(on) && (isMember || (item as Document).isOwned);
    const locator = isShared ? { member: template } : { value: template === '{tenant}' ? undefined : template };
    return resourceLike(context.config, { index: label, field, ...locator });
  }

  return {
    store: 'opensearch',
    noun: 'document',
    notSearched: ['binary fields, and fields that an index keeps in neither _source nor doc values'],
    nameOf(item) {
      const { label, value } = partsOf(item);
      return `${label}:${value.startsWith(NO_VALUE) ? `${NO_VALUE}*` : generalised(value).replace(/\*.*/s, '*')}`;
    },
    async rules(signal) {
      catalogued = await cataloguedIndexes(client, context, signal);
      return poolsOnCluster(context).map(([resource, config]) =>
        ruleOf(resource, config, (item: Document) => item.home?.resources.has(resource) ?? false, isList),
      );
    },
    async page(cursor, { limit }, signal) {
      const { index: last = '', seqNo: after, size = FIRST_PAGE } = (cursor ?? {}) as Partial<Position>;
      const isWithin = after !== undefined && catalogued.has(last);
      const name = isWithin ? last : [...catalogued.keys()].sort().find((each) => each > last);
      const home = catalogued.get(name ?? '');
      if (!name || !home) return { items: [] };
      try {
        if (current?.name !== name) [current] = await describe(client, [name], undefined, signal);
        // The resource itself is unverifiable while one of its indexes cannot be read.
        if (!current || isUnreadable(current)) return { items: [], next: { index: name } };
        mappingsByLabel.set(home.label, current.mappings);
        const request = requestFor(current, [...home.resources.values()]);
        const page = await hitsAfter(
          client,
          [current],
          request,
          isWithin ? after : undefined,
          Math.min(limit, size),
          signal,
        );
        const items = itemsOf(page.hits, current, home);
        let characters = 1;
        for (const { fields = [] } of items) for (const [on, text] of fields) characters += on.length + text.length;
        const fitting = Math.min(LARGEST_PAGE, Math.ceil((CHARACTERS_PER_PAGE * items.length) / characters));
        return { items, next: { index: name, ...(page.seqNo !== undefined && { seqNo: page.seqNo, size: fitting }) } };
      } catch (error) {
        // An index may have been deleted or closed, which the next attempt has to see.
        current = undefined;
        catalogued = await cataloguedIndexes(client, context, signal);
        throw error;
      }
    },
    suggest,
    close: async () => client.close(),
  };
}
