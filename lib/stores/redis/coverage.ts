import type { JsonObject } from '../../core/json.js';
import type { Coverage, Search } from '../coverage/coverage.js';
import { inTurn } from '../coverage/in-turn.js';
import type { Field, Item, ItemSource, Place, Rule } from '../coverage/items.js';
import { isNamedFor } from '../coverage/names.js';
import { scanItems } from '../coverage/scan.js';
import { written } from '../shared/template.js';
import type { StoreContext } from '../store.js';
import { LONGEST_STRING, type Part, readPart } from './contents.js';
import { Database } from './database.js';
import { keyTestOf, type RedisConfig, storeOf } from './kind.js';
import { otherDatabases } from './other-databases.js';
import { type Key, scanFor } from './search.js';
import { type SweepPosition, sweep, type Visit, type Visited } from './sweep.js';

type Context = StoreContext<RedisConfig>;

const NOT_SEARCHED = [
  'the values of module types, such as JSON',
  `strings past their first ${LONGEST_STRING / 1024} KB`,
  'compressed or encoded values',
];
/** So that a large value costs more than a small one. */
const BYTES_PER_READ = 1024;
const LONGEST_ID = 128;
/** A larger page outlives the young heap, and collecting it takes as long as judging it. */
const READS_PER_PAGE = 3000;

export function ruleOf(resource: string, config: RedisConfig): Rule {
  const { template, match } = keyTestOf(config);
  const member = config.member ? { on: 'member', template: config.member } : undefined;
  return { resource, tests: [{ on: 'key', template, match }], member };
}

/** A string that was cut short may end in the start of a longer id. */
function textOf(value: Buffer, isString: boolean): string {
  const text = value.toString();
  if (!isString || value.length < LONGEST_STRING) return text;
  return text.slice(0, -LONGEST_ID) + text.slice(-LONGEST_ID).replace(/[\w.@|-]+$/, '');
}

/** `names` are what the search calls its ids. A set such as `active:tenants` is named for its members. */
function fieldsOf(key: string, { members, values }: Part, names: readonly string[]): Field[] {
  const isNamed = isNamedFor(key, names);
  // A hash's own `key` or `member` must not be taken for those that rules test.
  const nameFor = (field: string): string => (field === 'key' || field === 'member' ? `the field ${field}` : field);
  return [
    ...['member', ...(isNamed ? [nameFor(key)] : [])].flatMap((on) => members.map((each): Field => [on, String(each)])),
    ...values.map(
      ([field, value]): Field => [nameFor(String(field ?? (isNamed ? key : 'value'))), textOf(value, !field)],
    ),
  ];
}

function suggestionFor(config: RedisConfig, { on, template, match, item }: Place): JsonObject | undefined {
  const { kind, url, secret, verifySecret, auth, user, verifyUser, replicationGroup, serverlessCache } = config;
  const connection = { kind, url, secret, verifySecret, auth, user, verifyUser, replicationGroup, serverlessCache };
  if (template.includes('*')) return undefined;
  if (on === 'key') return { ...connection, [match === 'exact' ? 'key' : 'prefix']: template };
  const isMember = (on === 'member' || on === item.key) && item.fields?.some(([name]) => name === 'member');
  const key = written({ type: 'literal', text: item.key });
  return isMember && match === 'exact' ? { ...connection, key, member: template } : undefined;
}

function namedOnly(key: Key): Item {
  const name = String(key);
  return { key: name, keys: [['key', name]] };
}

export function keysOf(context: Context, search: Search): ItemSource {
  const { config, peers } = context;
  const database = new Database(context, 'inspect');
  const store = storeOf(config);
  const names = [...search.ids, ...search.links].flatMap((sought) => sought.names);

  async function read({ primary, key, from, count }: Visit): Promise<Visited<Item>> {
    const item = namedOnly(key);
    const type = await primary.connection.send<string>('TYPE', key);
    const part = await readPart(primary.connection, key, type, from, count);
    const fields = fieldsOf(item.key, part, names);
    const bytes = fields.reduce((sum, [, text]) => sum + text.length, 0);
    return {
      result: { ...item, fields, ...(from !== undefined && { isContinued: true }) },
      reads: Math.max(1, part.members.length, part.values.length, Math.ceil(bytes / BYTES_PER_READ)),
      next: part.next,
    };
  }

  return {
    store,
    noun: 'key',
    notSearched: NOT_SEARCHED,
    rules: async () =>
      Object.entries(peers)
        .filter(([, peer]) => storeOf(peer) === store)
        .map(([resource, peer]) => ruleOf(resource, peer)),
    async page(cursor, request, signal) {
      const glance = (key: Key): Item | undefined => {
        const item = namedOnly(key);
        return request.needsFields(item) ? undefined : item;
      };
      const everything = { search: scanFor('*'), limit: Math.min(request.limit, READS_PER_PAGE), glance, visit: read };
      const { results, reads, next } = await sweep(database, everything, cursor as SweepPosition | undefined, signal);
      return { items: results, reads, next };
    },
    suggest: (place) => suggestionFor(config, place),
    close: async () => database.close(),
  };
}

export function redisCoverage(context: Context, search: Search): Coverage {
  return inTurn([otherDatabases(context), scanItems(keysOf(context, search), context, search)]);
}
