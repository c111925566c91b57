import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import type { LinkReader } from '../links.js';
import { isEmpty } from '../shared/claims.js';
import { fitsAnyTenant } from '../shared/key-shapes.js';
import { render } from '../shared/template.js';
import { Unverifiable } from '../store.js';
import { locatorOf } from './config.js';
import { linkValuesIn, usableLinkValues } from './fields.js';
import { attributeOf } from './paths.js';
import { everyItem, INSPECTED_PAGE, type Lane, readPage } from './reader.js';
import { deletableSilo, ifMissing, isReadable, readSilo, tableNames, whyNoTenants } from './silo.js';
import type { Context } from './tables.js';

/** The table that is being read is the first after `after`, unless `lanes` are part-way through `table`. */
type SharingCursor = { readonly after?: string; readonly table?: string; readonly lanes?: readonly Lane[] };

export function siloLinkReader(context: Context): LinkReader {
  const { config, subject, tenantIds, aws } = context;
  const client = new DynamoDBClient({ ...aws });
  const isAnyones = fitsAnyTenant(locatorOf(config), tenantIds);
  const isNeighbours = (name: string): boolean =>
    isAnyones(name) && name !== render(config.table, subject) && !whyNoTenants(name, context);

  return {
    async collect({ resource, field = '' }, cursor, signal) {
      const silo = await deletableSilo(client, context, signal);
      if (!silo) return { values: [] };
      if (!isReadable(silo)) {
        const why = `The tenant's table of ${config.table} has lost its encryption key, so {${resource}.${field}} cannot be read. Restore the key, then resume.`;
        throw new Unverifiable(why, resource);
      }
      const page = { from: cursor as Lane[] | undefined, limit: INSPECTED_PAGE };
      const { items, next } = await readSilo(client, silo, [field], page, signal);
      const values = items.flatMap((item) => usableLinkValues(item, { resource, field }, config.table));
      return { values: values.map((value) => ({ value })), next };
    },

    async heldByOthers({ field = '' }, candidates, cursor, signal) {
      if (!cursor && (await isEmpty(candidates, signal))) return { values: [] };
      const from = (cursor ?? {}) as SharingCursor;
      const { names, next: more } = from.table ? { names: [from.table] } : await tableNames(client, from.after, signal);
      const table = names.find(isNeighbours);
      if (!table) return { values: [], next: more && { after: more } };
      // The session cannot describe a neighbour's table, so its key is unknown.
      const reading = readPage(client, everyItem(table, [], [field]), from.lanes, INSPECTED_PAGE, signal);
      const { items, next: lanes } = await reading.catch(ifMissing({ items: [], next: undefined }));
      const values = items.flatMap((item) => linkValuesIn(attributeOf(item, field))).flatMap((value) => value ?? []);
      return { values: [...new Set(values)], next: lanes ? { table, lanes } : { after: table } };
    },
    close: async () => client.destroy(),
  };
}
