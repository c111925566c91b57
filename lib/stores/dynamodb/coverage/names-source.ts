import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import type { ItemSource } from '../../coverage/items.js';
import { isSilo } from '../config.js';
import { tableNames } from '../silo.js';
import { type Context, peersBeside } from '../tables.js';

const on = 'the name';

/** The names of a Region's tables, for resources with a table for each tenant. A shared table has its own coverage. */
export function namesSource(context: Context): ItemSource {
  const client = new DynamoDBClient({ ...context.aws });
  const peers = peersBeside(context.config, context);
  const shared = new Set(peers.map(([, { table }]) => table));
  return {
    store: 'dynamodb',
    noun: 'table',
    namesOnly: true,
    notSearched: ["the items of other tenants' tables"],
    rules: async () =>
      peers
        .filter(([, peer]) => isSilo(peer))
        .map(([resource, { table }]) => ({ resource, tests: [{ on, template: table, match: 'exact' }] })),
    async page(cursor, _request, signal) {
      const { names, next } = await tableNames(client, cursor as string | undefined, signal);
      const items = names.filter((name) => !shared.has(name)).map((key) => ({ key, keys: [[on, key] as const] }));
      // A listing consumes no read units.
      return { items, reads: 0, next };
    },
    suggest: ({ template, match }) =>
      match === 'exact' && !template.includes('*') ? { kind: 'dynamodb', table: template } : undefined,
    close: async () => client.destroy(),
  };
}
