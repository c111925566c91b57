import { z } from '@hono/zod-openapi';
import type { Cipher } from '../../core/ports.js';
import type { RequestDeps } from '../../deletion/commands/command.js';
import { decidePayout } from '../../deletion/commands/payouts.js';
import { idsOfTenant } from '../../deletion/known-ids.js';
import { listPayouts, PAYOUT_CURSOR, viewPayout } from '../../settlement/payouts/list.js';
import { ledgerCiphers, payeeOf } from '../../settlement/payouts/payees.js';
import { MAX_REFERENCE_LENGTH } from '../../settlement/payouts/provider.js';
import { isInDoubt, readRestoredAt, releasePayout } from '../../settlement/payouts/restore.js';
import { readPayout, recordReport } from '../../settlement/payouts/results.js';
import { PAYOUT_RESULTS, PAYOUT_STATES, type Payout } from '../../settlement/records.js';
import { wakeFor, wakeSettlement } from '../../settlement/shards.js';
import { actorWithout } from '../../tenants/mentions.js';
import { jsonBody, jsonReply } from '../http.js';
import { defineRoute } from '../route.js';
import { printable } from './fields.js';
import { type LedgerDeps, requireSettlement } from './ledger-policy.js';

const payoutId = z.string().regex(/^[0-9a-f]{32}$/, 'must be a payout id: 32 hex digits in lower case');

const AMOUNT = 'must be a string of whole minor units, such as "1250"';

const payoutSchema = z
  .strictObject({
    payoutId: z.string().describe('Use it as the idempotency key of the payment.'),
    state: z.enum(PAYOUT_STATES).describe('Only `pending` and `held` ones are yours to pay.'),
    tenantId: z.string(),
    generation: z.int().describe('Of the tenant, when it was stated. Each may be another customer.'),
    account: z.string(),
    currency: z.string(),
    amount: z.string().describe('Whole minor units.'),
    createdAt: z.string(),
    stuck: z.boolean().describe('It has had no result for too long, and counts towards the alarm.'),
    reportedBy: z.string().optional().describe('The IAM caller who gave the latest result, or `provider`.'),
    reportedAt: z.string().optional(),
    afterClosure: z.literal(true).optional().describe('It came back after its ledger had closed, and is not booked.'),
    afterRestore: z
      .literal(true)
      .optional()
      .describe('The history that a restore lost may have paid it, under any id.'),
    releasedBy: z.string().optional().describe('The IAM caller who reported it `unpaid` after a restore.'),
    approvedBy: z.string().optional().describe('The IAM caller who approved it.'),
    approvedAt: z.string().optional(),
    providerReference: z.string().optional().describe("The payment service's own id for it."),
  })
  .openapi('Payout');

const payoutsReplySchema = z.strictObject({ payouts: z.array(payoutSchema), next: z.string().optional() });
const resultBodySchema = z.strictObject({
  result: z.enum([...PAYOUT_RESULTS, 'unpaid']).describe('`unpaid` lets a payout marked `afterRestore` be paid.'),
  reference: printable(MAX_REFERENCE_LENGTH).optional().describe("The payment service's own id for the payment."),
});
const approvalBodySchema = z.strictObject({
  amount: z
    .string(AMOUNT)
    .regex(/^[1-9]\d{0,59}$/, AMOUNT)
    .describe("It must be the payout's."),
});
const nextField = z.string().regex(PAYOUT_CURSOR, 'must be the `next` of an earlier reply').optional();

export type PayoutReply = z.infer<typeof payoutSchema>;

/** `by` is the caller, without any of the tenant's ids. */
async function openPayout(
  deps: LedgerDeps,
  id: string,
  actor: string,
): Promise<{ payout: Payout; cipher: Cipher; by: string }> {
  const payout = await readPayout(deps.table, id);
  const cipher = await ledgerCiphers(deps)(payout.ref);
  const ids = await idsOfTenant(deps, payeeOf(cipher, payout).tenantId, payout.ref);
  return { payout, cipher, by: actorWithout(actor, ids) };
}

async function decide(
  deps: LedgerDeps & RequestDeps,
  id: string,
  actor: string,
  verdict: { readonly verdict: 'approve'; readonly amount: string } | { readonly verdict: 'decline' },
): Promise<PayoutReply> {
  const { settlement } = await requireSettlement(deps);
  const { payout, by } = await openPayout(deps, id, actor);
  await decidePayout(deps, settlement, payout.ref, { payoutId: id, by, ...verdict });
  await wakeSettlement(deps, wakeFor(payout.ref, settlement));
  return viewPayout(deps, await readPayout(deps.table, id));
}

export const payoutRoutes = [
  defineRoute(
    {
      method: 'get',
      path: '/v1/payouts',
      operationId: 'listPayouts',
      grants: ['payouts'],
      summary: 'List payouts by state, open ones first, and oldest first within a state',
      request: {
        query: z.strictObject({
          state: z.enum(PAYOUT_STATES).optional(),
          payoutId: payoutId.optional(),
          next: nextField,
        }),
      },
      responses: { 200: jsonReply('One page. Only a missing `next` ends the list.', payoutsReplySchema) },
    },
    async (c, deps: LedgerDeps) => {
      await requireSettlement(deps);
      return c.json(await listPayouts(deps, c.req.valid('query')), 200);
    },
  ),

  defineRoute(
    {
      method: 'post',
      path: '/v1/payouts/{id}/result',
      operationId: 'reportPayout',
      grants: ['payouts'],
      summary: 'Record that a payout was paid, failed for good, or came back',
      request: { params: z.object({ id: payoutId }), body: jsonBody(resultBodySchema) },
      responses: { 200: jsonReply('The result is recorded, now or earlier.', payoutSchema) },
    },
    async (c, deps: LedgerDeps) => {
      const { settlement } = await requireSettlement(deps);
      const { result, reference } = c.req.valid('json');
      const { payout: before, cipher, by } = await openPayout(deps, c.req.valid('param').id, c.get('actor'));
      if (result === 'unpaid') {
        const released = await releasePayout(deps, settlement, before.payoutId, by);
        return c.json(await viewPayout(deps, released), 200);
      }
      const sealedReference = reference && cipher.seal(reference);
      const inDoubt = before.state === 'awaiting-approval' && isInDoubt(before, await readRestoredAt(deps));
      const reported = { payoutId: before.payoutId, status: result, by, sealedReference, inDoubt };
      const { payout, closing } = await recordReport(deps, settlement, reported);
      if (closing) await wakeSettlement(deps, wakeFor(payout.ref, settlement));
      return c.json(await viewPayout(deps, payout), 200);
    },
  ),

  defineRoute(
    {
      method: 'get',
      path: '/v1/approvals',
      operationId: 'listApprovals',
      grants: ['approve', 'finance', 'payouts'],
      summary: 'List the payouts that await approval, oldest first',
      request: { query: z.strictObject({ payoutId: payoutId.optional(), next: nextField }) },
      responses: { 200: jsonReply('One page. Only a missing `next` ends the list.', payoutsReplySchema) },
    },
    async (c, deps: LedgerDeps) => {
      await requireSettlement(deps);
      return c.json(await listPayouts(deps, { ...c.req.valid('query'), state: 'awaiting-approval' }), 200);
    },
  ),

  defineRoute(
    {
      method: 'post',
      path: '/v1/payouts/{id}/approve',
      operationId: 'approvePayout',
      grants: ['approve'],
      summary: 'Let a payout that awaits approval be paid',
      request: { params: z.object({ id: payoutId }), body: jsonBody(approvalBodySchema) },
      responses: { 200: jsonReply('It is approved, now or earlier.', payoutSchema) },
    },
    async (c, deps: LedgerDeps & RequestDeps) => {
      const approval = { verdict: 'approve', ...c.req.valid('json') } as const;
      return c.json(await decide(deps, c.req.valid('param').id, c.get('actor'), approval), 200);
    },
  ),

  defineRoute(
    {
      method: 'post',
      path: '/v1/payouts/{id}/decline',
      operationId: 'declinePayout',
      grants: ['approve'],
      summary: "Put a payout that awaits approval back into its account's next statement",
      request: { params: z.object({ id: payoutId }), body: jsonBody(z.strictObject({})) },
      responses: { 200: jsonReply('It is declined, now or earlier.', payoutSchema) },
    },
    async (c, deps: LedgerDeps & RequestDeps) =>
      c.json(await decide(deps, c.req.valid('param').id, c.get('actor'), { verdict: 'decline' }), 200),
  ),
];
