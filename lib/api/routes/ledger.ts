import { z } from '@hono/zod-openapi';
import { isCurrency } from '../../core/currencies.js';
import { inParallel } from '../../core/in-parallel.js';
import { idProblem } from '../../core/tenant-id.js';
import { KMS_CONCURRENCY, MAX_ENTRIES } from '../../settlement/entries.js';
import { ingest } from '../../settlement/ingest.js';
import { wakeFor, wakeSettlement } from '../../settlement/shards.js';
import { checkLedgers } from '../../settlement/similar.js';
import { jsonBody, jsonReply } from '../http.js';
import { defineRoute } from '../route.js';
import { tenantIdField } from './fields.js';
import { checkTenantIds, type LedgerDeps, requireSettlement } from './ledger-policy.js';

const AMOUNT = 'must be a string of whole minor units, such as "1250" or "-75", with up to 38 digits';
const INSTANT = 'must be a time from 1970 on with its offset, such as "2030-01-31T09:30:00Z"';
/** Compared exactly, so it must not hold what makes two ids that look the same differ, or two that differed the same. */
const label = z
  .string()
  .min(1, 'must not be empty')
  .max(256, 'must have at most 256 characters')
  .refine(
    (text) => !/^[\s\p{Cc}\p{Cf}]|[\s\p{Cc}\p{Cf}]$/u.test(text),
    'must not start or end with a space or an unseen character',
  )
  .refine((text) => !/.[\u00AD\u200B\u2060\uFEFF]./su.test(text), 'must not hold a soft hyphen or a space of no width')
  .refine(
    (text) => !/[\uFFFD\p{Surrogate}]/u.test(text),
    'holds a character that was lost in decoding; read its source in the right encoding',
  )
  .refine((text) => text === text.normalize('NFC'), 'must be in Unicode form NFC')
  .describe('In Unicode form NFC, with no space or unseen character at either end.');

export const entrySchema = z
  .strictObject({
    entryId: label,
    tenantId: tenantIdField,
    account: label,
    currency: z
      .string()
      .regex(/^[A-Z]{3}$/, { error: 'must be three capital letters, such as "USD"', abort: true })
      .refine(isCurrency, 'must be an ISO 4217 currency code, such as "USD"')
      .describe('An ISO 4217 code.'),
    amount: z.string(AMOUNT).regex(/^(0|-?[1-9]\d{0,37})$/, AMOUNT),
    effectiveAt: z.iso
      .datetime({ offset: true, error: INSTANT, abort: true })
      .refine((text) => Date.parse(text) >= 0, INSTANT),
  })
  .openapi('Entry');

const entriesReplySchema = z.strictObject({ booked: z.int(), duplicates: z.int() });

const previewReplySchema = z.strictObject({
  opens: z.array(z.string()).describe("The ids that have no ledger. One that breaks the catalog's rule is left out."),
  similar: z.array(z.string()).describe('Those of them that need `allowSimilarTenant`.'),
});

const settlementReplySchema = z.strictObject({ status: z.literal('woken') });

export type EntryBody = z.infer<typeof entrySchema>;
export type EntriesReply = z.infer<typeof entriesReplySchema>;

const COUNT = `must hold 1 to ${MAX_ENTRIES} entries`;

export const ledgerRoutes = [
  defineRoute(
    {
      method: 'post',
      path: '/v1/ledger/entries',
      operationId: 'bookEntries',
      grants: ['book'],
      summary: 'Book entries, each at most once',
      request: {
        body: jsonBody(
          z.strictObject({
            entries: z.array(entrySchema).min(1, COUNT).max(MAX_ENTRIES, COUNT),
            allowSimilarTenant: z
              .boolean()
              .optional()
              .describe(
                "Opens a ledger whose id differs from another's only by letter case, or by punctuation at its end.",
              ),
          }),
        ),
      },
      responses: { 200: jsonReply('Every entry is in the ledger.', entriesReplySchema) },
    },
    async (c, deps: LedgerDeps) => {
      const { settlement, tenantIds } = await requireSettlement(deps);
      const entries = c.req.valid('json').entries.map((entry) => ({
        ...entry,
        amount: BigInt(entry.amount),
        effectiveAt: Date.parse(entry.effectiveAt),
      }));
      checkTenantIds(
        tenantIds,
        entries.map(({ tenantId }, index) => [`entries[${index}].tenantId`, tenantId]),
      );
      const { booked, duplicates, closing } = await ingest(deps, settlement, entries, c.req.valid('json'));
      await Promise.all(closing.map((ref) => wakeSettlement(deps, wakeFor(ref, settlement))));
      return c.json({ booked, duplicates }, 200);
    },
  ),

  defineRoute(
    {
      method: 'post',
      path: '/v1/ledger/preview',
      operationId: 'previewLedgers',
      grants: ['book'],
      summary: 'Say which ledgers entries for these tenants would open',
      request: {
        body: jsonBody(
          z.strictObject({
            tenantIds: z
              .array(z.string())
              .max(MAX_ENTRIES)
              .describe('An id that is not valid opens nothing, and is left out.'),
          }),
        ),
      },
      responses: { 200: jsonReply('Nothing has changed.', previewReplySchema) },
    },
    async (c, deps: LedgerDeps) => {
      const { tenantIds: format } = await requireSettlement(deps);
      const ids = c.req.valid('json').tenantIds.filter((id) => !idProblem(id, format));
      const refs = await inParallel(ids, KMS_CONCURRENCY, async (id) => [id, await deps.names.refOf(id)] as const);
      const { statuses } = await checkLedgers(deps, new Map(refs));
      const idsThat = (flag: 'opens' | 'similar'): string[] =>
        statuses.filter((status) => status[flag]).map(({ tenantId }) => tenantId);
      return c.json({ opens: idsThat('opens'), similar: idsThat('similar') }, 200);
    },
  ),

  defineRoute(
    {
      method: 'post',
      path: '/v1/settlements',
      operationId: 'startSettlement',
      grants: ['operate'],
      summary: 'Wake a settlement run, which campaigns like any other',
      request: { body: jsonBody(z.strictObject({})) },
      responses: { 202: jsonReply('A run has been woken.', settlementReplySchema) },
    },
    async (c, deps: LedgerDeps) => {
      await requireSettlement(deps);
      await deps.settlement.wake({});
      return c.json({ status: 'woken' } as const, 202);
    },
  ),
];
