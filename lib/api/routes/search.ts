import { z } from '@hono/zod-openapi';
import type { RequestDeps } from '../../deletion/commands/command.js';
import { MATCHES, type SearchResult, search } from '../../deletion/queries/search.js';
import { jsonBody, jsonReply } from '../http.js';
import { defineRoute, READ_GRANTS } from '../route.js';
import { printable } from './fields.js';
import { jobSummarySchema } from './job-schemas.js';
import { tenantSchema } from './tenants.js';

const resultSchema: z.ZodType<SearchResult> = z
  .object({
    tenant: tenantSchema.optional(),
    seenInLowerCase: z.literal(true).optional().describe('Only the lower-case spelling has been seen as an id.'),
    jobs: z.array(z.object({ match: z.enum(MATCHES), job: jobSummarySchema })),
    more: z.literal(true).optional().describe('More jobs have the reference than are listed.'),
  })
  .openapi('SearchResult');

// A POST, because the text may be a tenant's id, and a URL is logged.
export const searchRoutes = [
  defineRoute(
    {
      method: 'post',
      path: '/v1/search',
      operationId: 'search',
      grants: READ_GRANTS,
      summary: "Find jobs by a tenant's id, an alias, a reference or a job's id",
      request: { body: jsonBody(z.strictObject({ text: printable(200) })) },
      responses: { 200: jsonReply('The tenant, if the text could be an id, and the jobs that match.', resultSchema) },
    },
    async (c, deps: RequestDeps) => c.json(await search(deps, c.req.valid('json').text), 200),
  ),
];
