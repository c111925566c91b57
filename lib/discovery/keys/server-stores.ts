import { textsOf } from '../../stores/coverage/fits.js';
import type { Item, Rule } from '../../stores/coverage/items.js';
import { generalised } from '../../stores/coverage/shapes.js';
import type { CommonConfig } from '../../stores/kind.js';
import { Client } from '../../stores/opensearch/client.js';
import { ruleOf as documentRule, documentsOf, NO_VALUE } from '../../stores/opensearch/coverage/documents.js';
import { endpointOf } from '../../stores/opensearch/endpoint.js';
import { lookUp, resolve } from '../../stores/opensearch/indexes.js';
import { isPooled, type OpenSearchConfig } from '../../stores/opensearch/kind.js';
import { familyOf, isSystemIndex } from '../../stores/opensearch/names.js';
import { ruleOf as keyRule, keysOf } from '../../stores/redis/coverage.js';
import { type RedisConfig, storeOf } from '../../stores/redis/kind.js';
import { written } from '../../stores/shared/template.js';
import type { StoreLogin } from '../../stores/store.js';
import type { Advice, Keys } from '../draft.js';
import { contextFor, type KeyStore, MAX_ITEMS, pick, type Reach, sampleOf } from './store.js';

/** `url` holds no password. */
export interface Server {
  readonly url: string;
  readonly login?: StoreLogin;
}

const SIGN_IN = 'ca secret verifySecret auth user verifyUser replicationGroup serverlessCache domain region'.split(' ');
const BUDGET = { items: MAX_ITEMS, reads: 5 * MAX_ITEMS, readsPerSecond: 10_000 };
const FEWEST_DOCUMENTS = 200;

/** The catalog's own way in, if it has one. A password is never written down, so its secrets are only named. */
function signIn(kind: string, { login }: Server, sibling?: CommonConfig): { keys: Keys; advice?: Advice } {
  if (sibling || !login) return { keys: pick(sibling, SIGN_IN) };
  const keys = { secret: `closeout/${kind}-eraser`, verifySecret: `closeout/${kind}-verifier` };
  const title = `Create these secrets, each with the username and password of its own ${kind} user:`;
  return { keys, advice: { title, statements: Object.values(keys) } };
}

export async function readRedis(server: Server, reach: Reach): Promise<KeyStore> {
  const base = { kind: 'redis', url: server.url } as const;
  const store = storeOf(base);
  const isHere = (config: CommonConfig): config is RedisConfig =>
    config.kind === 'redis' && storeOf(config as RedisConfig) === store;
  const { keys, advice } = signIn('redis', server, Object.values(reach.resources).find(isHere));
  const context = contextFor<RedisConfig>({ ...base, ...keys, prefix: '{tenant}:' }, reach, server.login);
  const source = keysOf(context, { ids: [], links: [], hasErased: false });
  const sample = await sampleOf(source, BUDGET, reach.signal);
  return {
    ...{ ...sample, store, label: 'redis', noun: source.noun, primary: ['key'], advice },
    connection: { anchor: 'redis', keys: { ...base, ...keys } },
    rulesOf: (resource, config) => (isHere(config) ? [keyRule(resource, config)] : []),
    locators(place) {
      const suggestion = source.suggest(place);
      if (!suggestion) return [];
      const [start = '', varying] = generalised(place.item.key).split('*');
      if (!suggestion.member || varying === undefined) return [pick(suggestion, ['prefix', 'key', 'member'])];
      // One resource serves the sets of every user, provided that nothing else is stored beside them.
      const beside = sample.items.filter(({ key }) => key.startsWith(start));
      const areSets = start && beside.every((item) => textsOf(item, 'member').length > 0);
      return areSets ? [{ prefix: written({ type: 'literal', text: start }), member: suggestion.member }] : [];
    },
    isSet: (field) => field === 'member',
  };
}

/** The fields that hold several values in some document. */
function listsIn(items: readonly Item[]): Set<string> {
  const lists = new Set<string>();
  for (const { fields = [] } of items) {
    const seen = new Set<string>();
    for (const [on] of fields) (seen.has(on) ? lists : seen).add(on);
  }
  return lists;
}

interface Family {
  /** As a resource's `index`. */
  readonly index: string;
  readonly names: readonly string[];
  readonly documents: number;
  /** The `index` of each resource of the catalog that covers some of it. */
  readonly cataloguedAs: readonly string[];
}

async function readFamily(family: Family, server: Server, cluster: Keys, reach: Reach): Promise<KeyStore> {
  const { index, names, documents, cataloguedAs } = family;
  // No document has this field, so none has an owner yet.
  const config = { ...cluster, index, field: '_unplaced' } as OpenSearchConfig;
  const source = documentsOf(contextFor(config, reach, server.login));
  const sample = await sampleOf(source, { ...BUDGET, items: documents }, reach.signal);
  const lists = listsIn(sample.items);
  const written = new Set(sample.items.flatMap(({ keys, fields = [] }) => [...keys, ...fields].map(([on]) => on)));
  const label = cataloguedAs.find((each) => !each.includes(',')) ?? index;
  return {
    ...{ ...sample, store: `opensearch:${label}`, label: index, noun: source.noun, primary: [] },
    connection: { anchor: 'search', keys: cluster },
    container: { field: 'index', names, keys: cluster },
    rulesOf(resource, peer): Rule[] {
      const other = peer as OpenSearchConfig;
      const isHere = other.kind === 'opensearch' && endpointOf(other).origin === endpointOf(config).origin;
      if (!isHere || !isPooled(other) || ![index, ...cataloguedAs].includes(other.index)) return [];
      // The sample has a subfield, such as `tenant.keyword`, under its parent's name.
      const field = written.has(other.field) ? other.field : other.field.replace(/\.[^.]+$/, '');
      return [documentRule(resource, { ...other, field }, () => true)];
    },
    locators(place) {
      const suggestion = source.suggest(place);
      return suggestion ? [{ index: label, ...pick(suggestion, ['field', 'value', 'member']) }] : [];
    },
    isSet: (field) => lists.has(field),
    naming(item, rules) {
      const [value] = rules.flatMap(({ tests }) => tests.flatMap(({ on }) => textsOf(item, on))).filter(Boolean);
      if (value) return { key: value, name: generalised(value).replace(/\*.*/s, '*') };
      return { key: NO_VALUE + textsOf(item, '_id')[0], name: `${NO_VALUE}*` };
    },
  };
}

/** One store for each index or data stream. Indexes that differ only by a date or a number are one. */
export async function readCluster(
  server: Server,
  reach: Reach,
  holdsId: (name: string) => boolean,
): Promise<KeyStore[]> {
  const { origin, domain } = endpointOf(server);
  const siblings = (Object.values(reach.resources) as OpenSearchConfig[]).filter(
    (each) => each.kind === 'opensearch' && endpointOf(each).origin === origin,
  );
  const { keys, advice } = signIn('opensearch', server, siblings[0]);
  const byIam = domain && !server.login && siblings.length === 0;
  const cluster = { kind: 'opensearch', url: server.url, ...keys, ...(byIam && { auth: 'iam' }) };

  const client = new Client(contextFor({ ...cluster, index: '*' } as OpenSearchConfig, reach, server.login), 'inspect');
  const families = new Map<string, string[]>();
  const covered = new Map<string, readonly string[]>();
  try {
    for (const { name, data_stream } of (await lookUp(client, '*', reach.signal)).indices) {
      const index = data_stream ?? (holdsId(name) ? name : familyOf(name));
      if (!isSystemIndex(index)) families.set(index, [...(families.get(index) ?? []), name]);
    }
    for (const { index } of siblings.filter(isPooled)) {
      covered.set(index, (await resolve(client, index, reach.signal)).names);
    }
  } finally {
    client.close();
  }

  const stores: KeyStore[] = [];
  const documents = Math.max(FEWEST_DOCUMENTS, Math.floor(MAX_ITEMS / families.size));
  for (const [index, names] of [...families].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const cataloguedAs = [...covered].flatMap(([as, all]) => (names.some((name) => all.includes(name)) ? as : []));
    const store = await readFamily({ index, names, documents, cataloguedAs }, server, cluster, reach);
    stores.push(stores.length === 0 ? { ...store, advice } : store);
  }
  return stores;
}
