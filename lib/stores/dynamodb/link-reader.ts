import { DynamoDBClient, type TableDescription } from '@aws-sdk/client-dynamodb';
import type { Json } from '../../core/json.js';
import type { LinkReader, Values } from '../links.js';
import { isEmpty } from '../shared/claims.js';
import { canConflict, fitsSubject, linkValueReader } from '../shared/ownership.js';
import { linkIn } from '../shared/template.js';
import { keepsItems } from './config.js';
import { linkValuesIn, usableLinkValues } from './fields.js';
import { attributeOf } from './paths.js';
import { Selection } from './selection.js';
import { type Context, describe } from './tables.js';
import type { WireItem } from './values.js';
import { waysInto } from './ways.js';

/** First the candidates are checked, if that can save the scan. */
type SharingCursor = { readonly checked?: string; readonly from?: Json };

const VALUES_PER_CHECK = 50_000;

export function dynamoDbLinkReader(context: Context): LinkReader {
  const { config, subject, aws } = context;
  const client = new DynamoDBClient({ ...aws });
  let table: TableDescription | undefined;

  async function select(resource: string, signal: AbortSignal): Promise<Selection> {
    table ??= await describe(client, config.table, signal);
    return new Selection(table, context, resource);
  }

  /** The source, and the other links into its table. An item is the tenant's by any one of them. */
  function withOtherLinks(source: Selection): Selection[] {
    const described = table as TableDescription;
    const others = waysInto(described, source.way.config, context).filter(
      ({ resource, template, config }) => resource !== source.way.resource && linkIn(template) && !keepsItems(config),
    );
    return [
      source,
      ...(source.claims.isLinked ? others : []).map((way) => new Selection(described, context, way.resource)),
    ];
  }

  /** The items that the source's locator gives to someone else, or that the tenant shares. */
  async function notOwn(
    { claims }: Selection,
    owners: readonly Selection[],
    items: readonly WireItem[],
    signal: AbortSignal,
  ): Promise<WireItem[]> {
    const anyones = claims.anyones(items);
    const own = new Set<WireItem>();
    for (const owner of owners) {
      const located = await owner.claims.located(anyones, owner.claims.ownValues(), signal);
      for (const item of (await owner.claim(located, signal)).own) own.add(item);
    }
    return (claims.isLinked ? claims.foundOnlyByLink(anyones) : anyones).filter((item) => !own.has(item));
  }

  /** Where the field is what the locator tests, a value that names the tenant is in no other tenant's item. */
  async function checkCandidates(
    { way, layout }: Selection,
    field: string,
    candidates: Values,
    after: string | undefined,
    signal: AbortSignal,
  ): Promise<{ readonly next?: string } | 'must-scan'> {
    if (field !== layout.tests[0].attribute || canConflict(way) || way.config.generationField) return 'must-scan';
    const { values, next } = await candidates.page(after, VALUES_PER_CHECK, signal);
    return values.every(fitsSubject(way, subject)) ? { next } : 'must-scan';
  }

  return {
    async collect({ resource, field = '', input }, cursor, signal) {
      const selection = await select(resource, signal);
      const { items, next } = await selection.find(client, { values: input, field }, cursor, signal);
      const valueIn = input && linkValueReader(selection.way, subject);
      const values = items
        .filter((item) => selection.generationOf(item) === 'this')
        .flatMap((item) => {
          const via = valueIn?.(selection.way.keyOf(item) ?? '');
          return usableLinkValues(item, { resource, field }, config.table).map((value) => ({ value, via }));
        });
      return { values, next };
    },

    async heldByOthers({ resource, field = '' }, candidates, cursor, signal) {
      const selection = await select(resource, signal);
      const { checked, from } = (cursor ?? {}) as SharingCursor;
      if (!from) {
        if (await isEmpty(candidates, signal)) return { values: [] };
        const check = await checkCandidates(selection, field, candidates, checked, signal);
        if (check !== 'must-scan') return { values: [], next: check.next && { checked: check.next } };
      }
      const owners = withOtherLinks(selection);
      const { items, next } = await selection.everyItem(client, from, signal);
      const others = await notOwn(selection, owners, items, signal);
      const values = others.flatMap((item) => linkValuesIn(attributeOf(item, field))).flatMap((value) => value ?? []);
      return { values: [...new Set(values)], next: next && { from: next } };
    },
    close: async () => client.destroy(),
  };
}
