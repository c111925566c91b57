import { z } from '@hono/zod-openapi';
import { isoTime } from '../../core/clock.js';
import type { TenantRef } from '../../core/ports.js';
import type { TenantIdFormat } from '../../core/tenant-id.js';
import type { AccountPosition } from '../../settlement/reports/accounts.js';
import { sumBy } from '../../settlement/reports/amounts.js';
import { type BalancePosition, readBalances } from '../../settlement/reports/balances.js';
import { previewPayouts } from '../../settlement/reports/preview.js';
import { jsonBody, jsonReply } from '../http.js';
import { defineRoute, READ_GRANTS } from '../route.js';
import { amountText, cursorsOf, nextField, sortKeyText, walkPosition } from './cursors.js';
import { tenantIdField } from './fields.js';
import { checkTenantIds, type LedgerDeps, type ReportRouteDeps, requireSettlement } from './ledger-policy.js';

const owed = z.string().describe('Minor units owed to tenants: the sum of the accounts that are in credit.');
const due = z.string().describe('Minor units due from tenants: the sum of those in debt, as a positive amount.');
const unreadableAccounts = z.int().describe('Accounts that are left out, because a record of theirs cannot be read.');

const totalSchema = z.strictObject({ currency: z.string(), owed, due }).openapi('BalanceTotal');

const balanceSchema = z
  .strictObject({
    tenantId: z.string(),
    currency: z.string(),
    owed,
    due,
    open: z.string().describe('Booked, and in no statement yet. This and the next three sum to `owed` less `due`.'),
    carried: z.string().describe('Carried forward: below the minimum, withheld, or a debt.'),
    unpaid: z.string().describe('Payouts that have no result.'),
    returnedAfterClosure: z
      .string()
      .describe('It came back after the ledger had closed, and Closeout will not pay it.'),
  })
  .openapi('Balance');

const previewSchema = z
  .strictObject({
    tenantId: z.string(),
    account: z.string(),
    currency: z.string(),
    at: z.string().describe('When its statement is due.'),
    amount: z.string().describe('The minor units that would be paid.'),
    withheld: z.string().describe('Those that would not, because the tenant is closing and may have a debt.'),
    needsApproval: z.boolean(),
    final: z.boolean(),
  })
  .openapi('PayoutPreview');

export type BalanceReply = z.infer<typeof balanceSchema>;
export type PreviewReply = z.infer<typeof previewSchema>;

const accountPosition: z.ZodType<AccountPosition> = z.strictObject({
  accountKey: z.string().regex(/^[0-9a-f]{0,32}$/),
  begun: z
    .strictObject({
      version: z.int(),
      sk: sortKeyText,
      carried: amountText,
      unstated: z.array(
        z.tuple([
          z
            .int()
            .min(0)
            .max(10 ** 15),
          amountText,
        ]),
      ),
      unreadable: z.boolean(),
    })
    .optional(),
});
const ledgerPosition = walkPosition(accountPosition);
const balancePosition: z.ZodType<BalancePosition> = z.union([
  ledgerPosition,
  z.strictObject({ returnedFrom: sortKeyText }),
]);

const previewCursors = cursorsOf(ledgerPosition);
const balanceCursors = cursorsOf(balancePosition);
const totalCursors = cursorsOf(
  z.strictObject({
    start: balancePosition,
    // Not objects, since this cursor must fit in a URL.
    sums: z.array(z.tuple([z.string().length(3), amountText, amountText])),
    unreadable: z
      .int()
      .min(0)
      .max(10 ** 12),
  }),
);

const searchBody = jsonBody(
  z.strictObject({ tenantId: tenantIdField.optional().describe('By default, every tenant.'), next: nextField }),
);

async function refOf({ names }: LedgerDeps, format: TenantIdFormat, tenantId?: string): Promise<TenantRef | undefined> {
  if (tenantId === undefined) return undefined;
  checkTenantIds(format, [['tenantId', tenantId]]);
  return names.refOf(tenantId);
}

export const balanceRoutes = [
  defineRoute(
    {
      method: 'get',
      path: '/v1/balances',
      operationId: 'getBalances',
      grants: [...READ_GRANTS, 'finance'],
      summary: 'Sum what is owed to all tenants and due from them',
      request: { query: z.strictObject({ next: nextField }) },
      responses: {
        200: jsonReply(
          'The totals of every ledger. A currency with nothing owed or due is left out.',
          z.strictObject({ totals: z.array(totalSchema), unreadableAccounts, at: z.string() }),
        ),
        202: jsonReply(
          'There are more ledgers than one request can read. Ask again with `next`, which holds the sums so far.',
          z.strictObject({ next: z.string() }),
        ),
      },
    },
    async (c, deps: ReportRouteDeps) => {
      await requireSettlement(deps);
      const { start, sums = [], unreadable = 0 } = totalCursors.read(c.req.valid('query').next) ?? {};
      const page = await readBalances(deps, { start, withIds: false });
      const earlier = sums.map(([currency, owed, due]) => ({ currency, owed, due }));
      const totals = sumBy([...earlier, ...page.balances], ['currency'], ['owed', 'due']);
      const unreadableAccounts = unreadable + page.unreadableAccounts;
      const sofar = totals.map(({ currency, owed, due }): [string, string, string] => [currency, owed, due]);
      const next = totalCursors.write(page.next && { start: page.next, sums: sofar, unreadable: unreadableAccounts });
      return next ? c.json({ next }, 202) : c.json({ totals, unreadableAccounts, at: isoTime(deps.clock.now()) }, 200);
    },
  ),

  defineRoute(
    {
      method: 'post',
      path: '/v1/balances/search',
      operationId: 'listBalances',
      grants: ['finance'],
      summary: 'List what is owed and due, by tenant and currency',
      request: { body: searchBody },
      responses: {
        200: jsonReply(
          "One page. Only a missing `next` ends the list. A tenant's rows on several pages add up.",
          z.strictObject({ balances: z.array(balanceSchema), unreadableAccounts, next: z.string().optional() }),
        ),
      },
    },
    async (c, deps: ReportRouteDeps) => {
      const { tenantId, next } = c.req.valid('json');
      const only = await refOf(deps, (await requireSettlement(deps)).tenantIds, tenantId);
      const page = await readBalances(deps, { start: balanceCursors.read(next), only, withIds: true });
      return c.json({ ...page, next: balanceCursors.write(page.next) }, 200);
    },
  ),

  defineRoute(
    {
      method: 'post',
      path: '/v1/payouts/preview',
      operationId: 'previewPayouts',
      grants: ['finance'],
      summary: 'List the payouts that the periods which have begun would give, if nothing more were booked',
      request: { body: searchBody },
      responses: {
        200: jsonReply(
          'One page. Only a missing `next` ends the list. Nothing has changed.',
          z.strictObject({ payouts: z.array(previewSchema), unreadableAccounts, next: z.string().optional() }),
        ),
      },
    },
    async (c, deps: ReportRouteDeps) => {
      const { tenantId, next } = c.req.valid('json');
      const { settlement, tenantIds } = await requireSettlement(deps);
      const only = await refOf(deps, tenantIds, tenantId);
      const page = await previewPayouts(deps, settlement, { start: previewCursors.read(next), only });
      return c.json({ ...page, next: previewCursors.write(page.next) }, 200);
    },
  ),
];
