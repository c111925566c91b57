import { z } from '@hono/zod-openapi';
import { check, type Plan, type PlanDeps, plan } from '../../deletion/queries/plan.js';
import { jsonBody, jsonReply } from '../http.js';
import { defineRoute } from '../route.js';
import { aliasesField, findingFields, outlineSchema, tenantIdField } from './fields.js';

const planSchema: z.ZodType<Plan> = z
  .object({
    catalogVersion: z.string(),
    eraseAfter: z.string(),
    complete: z.boolean().describe('Whether every resource is. Otherwise there may be more data, and more blockers.'),
    next: z.string().optional().describe('There is more to do. Within a day, send the same request with this.'),
    linkedValues: z.int().optional().describe('Only while they are being collected: how many there are so far.'),
    resources: z.array(
      outlineSchema.extend({
        isolation: z.object({ enforcedBy: z.enum(['iam', 'query', 'your-code']), detail: z.string() }),
        count: z.int().optional(),
        shared: z.int().optional(),
        anonymises: z.boolean().optional(),
        complete: z.boolean(),
      }),
    ),
    searches: z.array(
      z.object({
        resources: z.array(z.string()),
        complete: z.boolean(),
        reads: z.int().describe('So far, in `unit`.'),
        unit: z.string(),
        readsPerSecond: z.int(),
        estimate: z
          .object({ reads: z.int(), seconds: z.int(), dollars: z.number().optional() })
          .optional()
          .describe("For both searches of one job. Dollars are at AWS's list price."),
      }),
    ),
    exceptions: z.array(
      z.object({
        name: z.string(),
        kind: z.string(),
        covers: z.array(z.string()),
        keptFor: z.string(),
        approvedBy: z.string().optional(),
      }),
    ),
    blockers: z.array(
      z.object({
        reason: z.string(),
        detail: z.string(),
        name: z.string().optional(),
        resource: z.string().optional(),
        owner: z.string().optional(),
        ...findingFields,
      }),
    ),
  })
  .openapi('Plan');

const nextField = z.string().max(4096).optional().describe("The last reply's `next`, to carry on from there.");

const responses = { 200: jsonReply('All that has been seen so far. No store has changed.', planSchema) };

export const planRoutes = [
  defineRoute(
    {
      method: 'post',
      path: '/v1/plans',
      operationId: 'planDeletion',
      grants: ['operate'],
      summary: 'Show what closing a tenant would erase and keep, and what would block it',
      request: {
        body: jsonBody(
          z.strictObject({
            tenantId: tenantIdField,
            aliases: aliasesField.optional(),
            allowAliasReuse: z.boolean().optional(),
            next: nextField,
          }),
        ),
      },
      responses,
    },
    async (c, deps: PlanDeps) => c.json(await plan(deps, c.req.valid('json'), c.get('actor')), 200),
  ),

  defineRoute(
    {
      method: 'post',
      path: '/v1/checks',
      operationId: 'checkCatalog',
      grants: ['operate'],
      summary: 'Check the catalog against the stores, for no tenant in particular',
      request: { body: jsonBody(z.strictObject({ next: nextField })) },
      responses,
    },
    async (c, deps: PlanDeps) => c.json(await check(deps, c.req.valid('json')), 200),
  ),
];
