import { z } from '@hono/zod-openapi';
import type { RequestDeps } from '../../deletion/commands/command.js';
import { hold, release, reopen, type TenantView, tenantStatus } from '../../deletion/commands/tenants.js';
import { JOB_STATES } from '../../deletion/model/job.js';
import { jsonBody, jsonReply } from '../http.js';
import { defineRoute, READ_GRANTS } from '../route.js';
import { printable, tenantIdField, timeField } from './fields.js';

export const tenantSchema: z.ZodType<TenantView> = z
  .object({
    tenantRef: z.string(),
    status: z.enum(['open', 'frozen', 'erased']),
    seen: z.boolean().describe('False if Closeout has no job, hold, alias or ledger under the id.'),
    generation: z.int(),
    deletionJobId: z.uuid().optional(),
    jobState: z.enum(JOB_STATES).optional(),
    earlierJobIds: z.array(z.uuid()).describe('Of earlier generations, and the last that was cancelled or abandoned.'),
    aliasOfJobIds: z.array(z.uuid()).describe('The jobs that were given this id as an alias.'),
    holds: z.array(z.object({ holdId: z.string(), since: timeField, placedBy: z.string() })),
    erasing: z.boolean(),
    lateRequestsUntil: timeField.optional(),
  })
  .openapi('Tenant');

const tenantOnly = z.strictObject({ tenantId: tenantIdField });
const withHold = tenantOnly.extend({ holdId: printable(128) });
const responses = { 200: jsonReply('The tenant.', tenantSchema) };

export const tenantRoutes = [
  defineRoute(
    {
      method: 'post',
      path: '/v1/tenants/status',
      operationId: 'getTenant',
      grants: [...READ_GRANTS, 'hold'],
      summary: "Read a tenant's status, generation and holds",
      request: { body: jsonBody(tenantOnly) },
      responses,
    },
    async (c, deps: RequestDeps) => c.json(await tenantStatus(deps, c.req.valid('json').tenantId), 200),
  ),

  defineRoute(
    {
      method: 'post',
      path: '/v1/tenants/hold',
      operationId: 'placeHold',
      grants: ['hold'],
      summary: 'Keep a tenant from being erased',
      request: { body: jsonBody(withHold) },
      responses,
    },
    async (c, deps: RequestDeps) => {
      const { tenantId, holdId } = c.req.valid('json');
      return c.json(await hold(deps, { tenantId, actor: c.get('actor') }, holdId), 200);
    },
  ),

  defineRoute(
    {
      method: 'post',
      path: '/v1/tenants/release',
      operationId: 'releaseHold',
      grants: ['hold'],
      summary: 'End one hold',
      request: { body: jsonBody(withHold) },
      responses,
    },
    async (c, deps: RequestDeps) => {
      const { tenantId, holdId } = c.req.valid('json');
      return c.json(await release(deps, { tenantId, actor: c.get('actor') }, holdId), 200);
    },
  ),

  defineRoute(
    {
      method: 'post',
      path: '/v1/tenants/reopen',
      operationId: 'reopenTenant',
      grants: ['operate'],
      summary: 'Let an erased id be used again, in a new generation',
      request: { body: jsonBody(tenantOnly.extend({ allowAttested: z.boolean().optional() })) },
      responses,
    },
    async (c, deps: RequestDeps) => c.json(await reopen(deps, { ...c.req.valid('json'), actor: c.get('actor') }), 200),
  ),
];
