import { DynamoDBClient, type TableDescription } from '@aws-sdk/client-dynamodb';
import { render, shardsOf } from '../shared/template.js';
import { asInspection } from '../shared/unverifiable.js';
import { type Inspection, type Inspector, Unverifiable } from '../store.js';
import { keepsItems } from './config.js';
import { addressOf } from './listed.js';
import { type ReadCursor, Selection } from './selection.js';
import { type Context, describe, unnamedReplicas } from './tables.js';
import { isRespeltNumber } from './values.js';

/** A link's values are checked before the table is read. */
type InspectCursor = ReadCursor | { readonly checked: string };

const VALUES_PER_CHECK = 50_000;

export function dynamoDbInspector(context: Context): Inspector {
  const { config, subject, aws } = context;
  const client = new DynamoDBClient({ ...aws });
  let described: TableDescription | undefined;

  async function table(signal: AbortSignal): Promise<TableDescription> {
    described ??= await describe(client, config.table, signal);
    return described;
  }

  /** A value such as `007` may or may not mean the item whose key is 7. Returns where to carry on, if there are more. */
  async function checkNumbers(
    { claims, layout }: Selection,
    after: string | undefined,
    signal: AbortSignal,
  ): Promise<string | undefined> {
    const own = claims.ownValues();
    const [{ attribute, template }] = layout.tests;
    if (!own || layout.types.get(attribute) !== 'N') return undefined;
    const [shard = template] = shardsOf(template);
    const { values, next } = await own.page(after, VALUES_PER_CHECK, signal);
    if (!values.some((value) => isRespeltNumber(render(shard, subject, value)))) return next;
    throw new Unverifiable(
      `${attribute} in ${config.table} is a number, and a value of ${template} spells one in another way, as 007 does 7. Correct the value in the link's source, then resume.`,
    );
  }

  async function inspect(cursor: InspectCursor | undefined, signal: AbortSignal): Promise<Inspection> {
    const selection = new Selection(await table(signal), context);
    const isChecking = !cursor || 'checked' in cursor;
    const checked = isChecking && (await checkNumbers(selection, cursor?.checked, signal));
    if (checked) return { status: 'unfinished', next: { checked } };
    const search = { values: selection.claims.ownValues() };
    const { items, next, isScanned } = await selection.find(client, search, isChecking ? undefined : cursor, signal);
    if (items.some((item) => selection.generationOf(item) === 'unknown')) {
      throw new Unverifiable(
        `Some of the tenant's items in ${config.table} have no generation number in ${config.generationField}, so they may belong to another generation. Set it on them, then resume.`,
      );
    }
    const { own, conflict } = await selection.claim(items, signal);
    if (conflict) throw new Unverifiable(conflict);
    const listed = isScanned && context.scan && { listed: own.map((item) => addressOf(item, selection)) };
    if (own.length > 0) return { status: 'present', count: own.length, next, ...listed };
    return next ? { status: 'unfinished', next, ...listed } : { status: 'absent', ...listed };
  }

  return {
    inspect: (cursor, signal) => inspect(cursor as InspectCursor | undefined, signal).catch(asInspection),

    async countShared(cursor, signal) {
      const selection = new Selection(await table(signal), context);
      const { claims } = selection;
      if (!claims.isLinked || keepsItems(config)) return { count: 0 };
      const { items, next } = await selection.find(client, { values: claims.sharedValues() }, cursor, signal);
      return { count: claims.foundOnlyByLink(items).length, next };
    },

    drift: async (signal) => unnamedReplicas(await table(signal), context),
    close: async () => client.destroy(),
  };
}
