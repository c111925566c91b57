import { z } from '@hono/zod-openapi';
import { Refusal } from '../../core/errors.js';
import type { TenantRef } from '../../core/ports.js';
import { errorFields } from '../../core/telemetry.js';
import type { TenantIdFormat } from '../../core/tenant-id.js';
import { headKey } from '../../settlement/head.js';
import { DIFFERENCE_KINDS, RECONCILIATION_STATES, type Report } from '../../settlement/reconciliation/report.js';
import { listReports, readReport, requestReconciliation } from '../../settlement/reconciliation/requests.js';
import { jsonBody, jsonReply } from '../http.js';
import { defineRoute, READ_GRANTS } from '../route.js';
import { tenantIdField } from './fields.js';
import { checkTenantIds, type ReportRouteDeps, requireSettlement } from './ledger-policy.js';

export type ReconciliationReply = Report;

const reportSchema: z.ZodType<ReconciliationReply> = z
  .object({
    reconciliationId: z.string(),
    state: z.enum(RECONCILIATION_STATES),
    tenantRef: z.string().optional().describe('Absent when it covers every tenant.'),
    requestedAt: z.iso.datetime(),
    finishedAt: z.iso.datetime().optional(),
    ledgers: z.int(),
    statements: z.int(),
    lines: z.int(),
    differenceCount: z.int(),
    differences: z.array(z.object({ kind: z.enum(DIFFERENCE_KINDS), tenantRef: z.string(), record: z.string() })),
  })
  .openapi('Reconciliation');

const id = z.string().regex(/^[\w-]{1,64}$/, 'must be the id of a reconciliation');

/** A mistyped id must not be told that its ledger matches. */
async function ledgerOf(deps: ReportRouteDeps, tenantId: string, format: TenantIdFormat): Promise<TenantRef> {
  checkTenantIds(format, [['tenantId', tenantId]]);
  const ref = await deps.names.refOf(tenantId);
  if (await deps.table.get(headKey(ref))) return ref;
  throw new Refusal('not-found', 'no-such-ledger', 'That tenant has no ledger. Tenant ids are case-sensitive.');
}

export const reconciliationRoutes = [
  defineRoute(
    {
      method: 'post',
      path: '/v1/reconciliations',
      operationId: 'startReconciliation',
      grants: ['operate'],
      summary: "Recompute every tenant's statements, or one tenant's",
      request: { body: jsonBody(z.strictObject({ tenantId: tenantIdField.optional() })) },
      responses: {
        202: jsonReply('The new run.', reportSchema),
        200: jsonReply('An unfinished run that covers the same.', reportSchema),
      },
    },
    async (c, deps: ReportRouteDeps) => {
      const { tenantIds } = await requireSettlement(deps);
      const { tenantId } = c.req.valid('json');
      const ref = tenantId === undefined ? undefined : await ledgerOf(deps, tenantId, tenantIds);
      const { report, created } = await requestReconciliation(deps, ref);
      // The request is stored, so the next tick makes up for a lost wake.
      await deps.reconciliation
        .wake({})
        .catch((error) => deps.log.warn('reconciliation.wake-failed', errorFields(error)));
      c.header('Location', `/v1/reconciliations/${report.reconciliationId}`);
      return created ? c.json(report, 202) : c.json(report, 200);
    },
  ),

  defineRoute(
    {
      method: 'get',
      path: '/v1/reconciliations',
      operationId: 'listReconciliations',
      grants: READ_GRANTS,
      summary: 'List reconciliations, newest first',
      request: { query: z.strictObject({ next: id.optional() }) },
      responses: {
        200: jsonReply('A page.', z.object({ reconciliations: z.array(reportSchema), next: z.string().optional() })),
      },
    },
    async (c, deps: ReportRouteDeps) => {
      const { reconciliations, next } = await listReports(deps.table, c.req.valid('query').next);
      return c.json({ reconciliations: [...reconciliations], next }, 200);
    },
  ),

  defineRoute(
    {
      method: 'get',
      path: '/v1/reconciliations/{id}',
      operationId: 'getReconciliation',
      grants: READ_GRANTS,
      summary: 'Read a reconciliation',
      request: { params: z.object({ id }) },
      responses: { 200: jsonReply('The run, as far as it has come.', reportSchema) },
    },
    async (c, deps: ReportRouteDeps) => c.json(await readReport(deps.table, c.req.valid('param').id), 200),
  ),
];
