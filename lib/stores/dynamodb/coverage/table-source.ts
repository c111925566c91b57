import { DynamoDBClient, type TableDescription } from '@aws-sdk/client-dynamodb';
import type { Item, ItemSource } from '../../coverage/items.js';
import { scanOf } from '../../whole-store.js';
import { type Context, describe, peersInTable } from '../tables.js';
import type { WireItem } from '../values.js';
import { wholeTable } from '../whole-table.js';
import { itemOf } from './items.js';
import { type KeySchema, keySchemasOf } from './keys.js';
import { ruleOf } from './rules.js';
import { locatorFor } from './suggest.js';

/** Jobs that share a page share this work too, unless their catalogs differ. */
const converted = new WeakMap<readonly WireItem[], { readonly names: string; readonly items: readonly Item[] }>();

export function tableSource(context: Context): ItemSource {
  const { config, linkedFields, aws } = context;
  const client = new DynamoDBClient({ ...aws });
  let table: TableDescription = {};
  let schemas: readonly KeySchema[] = [];
  let expected: readonly string[] = [];

  return {
    store: `dynamodb:${config.table}`,
    noun: 'item',
    notSearched: ['binary values that are not UTF-8 text'],

    async rules(signal) {
      table = await describe(client, config.table, signal);
      const described = keySchemasOf(table);
      const rules = peersInTable(config, context).flatMap(([name, peer]) => {
        const linked = Object.hasOwn(linkedFields, name) ? linkedFields[name] : undefined;
        return ruleOf(name, peer, described, linked ?? []) ?? [];
      });
      schemas = described;
      expected = [...new Set(rules.flatMap(({ expects = [] }) => expects))];
      return rules;
    },

    async page(cursor, { limit }, signal) {
      const page = await scanOf(context, limit)(wholeTable(client, table), cursor, signal);
      const keyNames = [...new Set(schemas.flatMap(({ partition, sort }) => [...partition, ...sort]))];
      const [names, known] = [JSON.stringify([keyNames, expected]), converted.get(page.items)];
      const items = known?.names === names ? known.items : page.items.map((each) => itemOf(each, keyNames, expected));
      converted.set(page.items, { names, items });
      return { ...page, items };
    },

    suggest(place) {
      const locator = locatorFor(place, schemas);
      const { table, region, roleArn, verifyRoleArn, replicas } = config;
      const placing = Object.entries({ region, roleArn, verifyRoleArn, replicas }).filter(([, value]) => value);
      return locator && { kind: 'dynamodb', table, ...locator, ...Object.fromEntries(placing) };
    },
    close: async () => client.destroy(),
  };
}
