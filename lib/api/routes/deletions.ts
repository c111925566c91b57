import { z } from '@hono/zod-openapi';
import { dateOrTime } from '../../core/date-or-time.js';
import type { RequestDeps } from '../../deletion/commands/command.js';
import { submit } from '../../deletion/commands/submit.js';
import { JOB_STATES } from '../../deletion/model/job.js';
import { findJobs, JOB_DATES } from '../../deletion/queries/find.js';
import { listed } from '../../deletion/queries/listed.js';
import { loadView } from '../../deletion/queries/view.js';
import { requireJob } from '../../deletion/records.js';
import { jsonBody, jsonReply } from '../http.js';
import { defineRoute, READ_GRANTS } from '../route.js';
import { aliasesField, jobParams, printable, tenantIdField } from './fields.js';
import { jobSchema, jobSummarySchema } from './job-schemas.js';

const deletionRequest = z.strictObject({
  tenantId: tenantIdField,
  generation: z.int().min(1).optional(),
  aliases: aliasesField.optional(),
  reference: printable(200).optional(),
  receivedAt: dateOrTime
    .optional()
    .describe('When the request was received. The deadline counts from it. By default, now.'),
  allowEmpty: z.boolean().optional(),
  allowAliasReuse: z.boolean().optional(),
});

const listQuery = z.strictObject({
  state: z.enum(JOB_STATES).optional(),
  reference: printable(200).optional().describe("A job's whole `reference`. Never send a tenant's id here."),
  since: dateOrTime.optional().describe('The earliest time to list. A date is the start of that day in UTC.'),
  until: dateOrTime.optional().describe('The first time to leave out.'),
  by: z.enum(JOB_DATES).optional().describe('Whether the dates are about `receivedAt`, the default, or `completedAt`.'),
  include: z.literal('exceptions').optional(),
  limit: z.coerce.number().int().min(1).max(100).default(50),
  next: z
    .string()
    .regex(/^\d[\w:.-]{1,80}$/, 'must be the `next` of an earlier page')
    .optional(),
});

/** No job is outside the years that an ISO time writes with four digits, and which therefore sort. */
function epochOf(time: string | undefined): number | undefined {
  return time === undefined ? undefined : Math.min(Date.parse(time), Date.UTC(9999, 0));
}

const oneJob = { 200: jsonReply('The job.', jobSchema) };

export const deletionRoutes = [
  defineRoute(
    {
      method: 'post',
      path: '/v1/deletions',
      operationId: 'submitDeletion',
      grants: ['submit'],
      summary: 'Freeze a tenant and start closing it',
      request: { body: jsonBody(deletionRequest) },
      responses: {
        202: jsonReply('The new job.', jobSchema),
        200: jsonReply('The job that the tenant has already.', jobSchema),
      },
    },
    async (c, deps: RequestDeps) => {
      const submitted = await submit(deps, c.req.valid('json'), c.get('actor'));
      const job = await loadView(deps, submitted);
      c.header('Location', `/v1/deletions/${job.deletionJobId}`);
      return submitted.created ? c.json(job, 202) : c.json(job, 200);
    },
  ),

  defineRoute(
    {
      method: 'get',
      path: '/v1/deletions',
      operationId: 'listDeletions',
      grants: READ_GRANTS,
      summary: 'Find jobs by state, reference or date, newest first',
      request: { query: listQuery },
      responses: {
        200: jsonReply(
          'A page, and the version of the deployed catalog.',
          z.object({ deletions: z.array(jobSummarySchema), next: z.string().optional(), catalogVersion: z.string() }),
        ),
      },
    },
    async (c, deps: RequestDeps) => {
      const { since, until, include, ...query } = c.req.valid('query');
      const { jobs, next } = await findJobs(deps, { ...query, since: epochOf(since), until: epochOf(until) });
      const deletions = await listed(deps, jobs, include === 'exceptions');
      return c.json({ deletions, next, catalogVersion: (await deps.currentCatalog()).version }, 200);
    },
  ),

  defineRoute(
    {
      method: 'get',
      path: '/v1/deletions/{id}',
      operationId: 'getDeletion',
      grants: ['submit', ...READ_GRANTS, 'abandon'],
      summary: 'Read a job',
      request: { params: jobParams },
      responses: oneJob,
    },
    async (c, deps: RequestDeps) =>
      c.json(await loadView(deps, await requireJob(deps.table, c.req.valid('param').id)), 200),
  ),
];
