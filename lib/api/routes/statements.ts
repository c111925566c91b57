import { z } from '@hono/zod-openapi';
import { invalidField } from '../../core/errors.js';
import { formatPeriod, periodOf } from '../../settlement/periods.js';
import { LINE_KINDS, PAYOUT_STATES } from '../../settlement/records.js';
import { statementEntries } from '../../settlement/reports/entries.js';
import { allStatements, CURSOR, type Dates, searchStatements } from '../../settlement/reports/statements.js';
import { jsonBody, jsonReply } from '../http.js';
import { defineRoute, READ_GRANTS } from '../route.js';
import { cursorsOf, nextField, sortKeyText, walkPosition } from './cursors.js';
import { tenantIdField } from './fields.js';
import { checkTenantIds, type LedgerDeps, type ReportRouteDeps, requireSettlement } from './ledger-policy.js';

const statementFields = {
  account: z.string(),
  currency: z.string(),
  period: z.string().describe('An ISO 8601 interval, which holds its start but not its end.'),
  carryIn: z.string(),
  net: z.string(),
  reversed: z.string().optional().describe('The part of `net` that is earlier payouts, owed again.'),
  writtenOff: z.string().optional().describe('The part of `net` that is debt, written off.'),
  payout: z.string(),
  carryOut: z.string(),
  payoutId: z.string().optional(),
  payoutState: z.enum(PAYOUT_STATES).optional(),
  providerReference: z.string().optional().describe("The payment service's own id for the payout."),
  reversedAt: z
    .string()
    .optional()
    .describe('When its payout was booked as owed again, into the `net` of a later one.'),
  deletionJobId: z.string().optional().describe('Only on a final statement.'),
};

const statementSchema = z.strictObject(statementFields).openapi('Statement');
const tenantStatementSchema = z
  .strictObject({ tenantId: z.string(), generation: z.int(), ...statementFields })
  .openapi('TenantStatement');

const lineSchema = z
  .strictObject({
    kind: z.enum(LINE_KINDS).describe('`restored` is the sum of the lines from while the account was set aside.'),
    entryId: z.string().optional(),
    amount: z.string(),
    effectiveAt: z.string(),
    reverses: z.string().optional().describe('The id of the payout that is owed again.'),
  })
  .openapi('StatementEntry');

export type StatementReply = z.infer<typeof statementSchema>;
export type StatementEntryReply = z.infer<typeof lineSchema>;

const timeField = z.iso.datetime({
  offset: true,
  error: 'must be a time with its offset, such as "2030-01-31T09:30:00Z"',
});
const dateFields = {
  since: timeField.optional().describe('Only statements whose period ends after this.'),
  until: timeField.optional().describe('Only those whose period ends at this or before.'),
};

const NOT_A_PERIOD = "must be a statement's `period`";
const INSTANT = String.raw`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{3})?Z`;
const periodField = z.string().regex(new RegExp(`^${INSTANT}/${INSTANT}$`), NOT_A_PERIOD);

const exportCursors = cursorsOf(walkPosition(z.string().regex(CURSOR)));
const entryCursors = cursorsOf(sortKeyText);

const PAGE = 'One page. Only a missing `next` ends the list.';

function datesOf(given: { readonly since?: string; readonly until?: string }): Dates {
  const [since, until] = [given.since, given.until].map((time) => (time === undefined ? undefined : Date.parse(time)));
  if (since !== undefined && until !== undefined && since >= until)
    throw invalidField('until', 'must be after `since`');
  return { since, until };
}

export const statementRoutes = [
  defineRoute(
    {
      method: 'get',
      path: '/v1/settlements',
      operationId: 'getCalendar',
      grants: [...READ_GRANTS, 'writeOff', 'finance'],
      summary: 'Show the calendar by which periods close',
      responses: {
        200: jsonReply(
          "The catalog's, with the period that has begun.",
          z.strictObject({ period: z.string(), timeZone: z.string(), currentPeriod: z.string() }),
        ),
      },
    },
    async (c, deps: LedgerDeps) => {
      const { period, timeZone } = (await requireSettlement(deps)).settlement;
      return c.json(
        { period, timeZone, currentPeriod: formatPeriod(periodOf(deps.clock.now(), { period, timeZone })) },
        200,
      );
    },
  ),

  defineRoute(
    {
      method: 'post',
      path: '/v1/statements/search',
      operationId: 'listStatements',
      grants: [...READ_GRANTS, 'writeOff', 'finance'],
      summary: "List a tenant's statements, oldest first",
      request: {
        body: jsonBody(
          z.strictObject({
            tenantId: tenantIdField,
            generation: z.int().min(1).optional().describe("By default, the tenant's current one."),
            ...dateFields,
            next: z.string().regex(CURSOR, 'must be the `next` of an earlier reply').optional(),
          }),
        ),
      },
      responses: {
        200: jsonReply(PAGE, z.strictObject({ statements: z.array(statementSchema), next: z.string().optional() })),
      },
    },
    async (c, deps: LedgerDeps) => {
      const { tenantId, generation, next, ...dates } = c.req.valid('json');
      checkTenantIds((await requireSettlement(deps)).tenantIds, [['tenantId', tenantId]]);
      return c.json(await searchStatements(deps, tenantId, next, generation, datesOf(dates)), 200);
    },
  ),

  defineRoute(
    {
      method: 'post',
      path: '/v1/statements/export',
      operationId: 'exportStatements',
      grants: ['finance'],
      summary: "List every tenant's statements, ledger by ledger",
      request: { body: jsonBody(z.strictObject({ ...dateFields, next: nextField })) },
      responses: {
        200: jsonReply(
          PAGE,
          z.strictObject({ statements: z.array(tenantStatementSchema), next: z.string().optional() }),
        ),
      },
    },
    async (c, deps: ReportRouteDeps) => {
      const { next, ...dates } = c.req.valid('json');
      await requireSettlement(deps);
      const page = await allStatements(deps, datesOf(dates), exportCursors.read(next));
      return c.json({ ...page, next: exportCursors.write(page.next) }, 200);
    },
  ),

  defineRoute(
    {
      method: 'post',
      path: '/v1/statements/entries',
      operationId: 'listStatementEntries',
      grants: ['finance'],
      summary: "List the entries whose sum is a statement's `net`",
      request: {
        body: jsonBody(
          z.strictObject({
            tenantId: tenantIdField,
            account: z.string(),
            currency: z.string(),
            period: periodField.describe('As the statement gives it.'),
            next: nextField,
          }),
        ),
      },
      responses: {
        200: jsonReply(PAGE, z.strictObject({ entries: z.array(lineSchema), next: z.string().optional() })),
      },
    },
    async (c, deps: LedgerDeps) => {
      const { period, next, ...account } = c.req.valid('json');
      checkTenantIds((await requireSettlement(deps)).tenantIds, [['tenantId', account.tenantId]]);
      const [start = Number.NaN, end = Number.NaN] = period.split('/').map(Date.parse);
      if (!(start >= 0 && end >= start)) throw invalidField('period', NOT_A_PERIOD);
      const page = await statementEntries(deps, { ...account, period: { start, end } }, entryCursors.read(next));
      return c.json({ ...page, next: entryCursors.write(page.next) }, 200);
    },
  ),
];
