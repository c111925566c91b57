import { z } from '@hono/zod-openapi';
import { isoTime } from '../../core/clock.js';
import { Refusal } from '../../core/errors.js';
import type { Signer } from '../../core/ports.js';
import type { RequestDeps } from '../../deletion/commands/command.js';
import { BRAKE_SUBJECT } from '../../deletion/commands/pause.js';
import { referenceFor, tenantSubject } from '../../deletion/commands/tenants.js';
import { stateOf, verificationOf } from '../../deletion/model/stage.js';
import { requireJob } from '../../deletion/records.js';
import type { AuditLink } from '../../evidence/audit.js';
import { AUDIENCES, type Audience, type PublicKey, publicKeyOf } from '../../evidence/certificate.js';
import { readAudit, readCertificate } from '../../evidence/records.js';
import { jsonBody, jsonReply } from '../http.js';
import { defineRoute, READ_GRANTS } from '../route.js';
import { jobParams, tenantIdField, timeField } from './fields.js';

export interface EvidenceDeps extends RequestDeps {
  readonly signer: Pick<Signer, 'publicKey'>;
}

export interface AuditPage {
  readonly records: readonly AuditLink[];
  readonly next?: number;
}

export interface KeySet {
  readonly keys: readonly PublicKey[];
}

const link = z.looseObject({
  sequence: z.int(),
  at: timeField,
  actor: z.string(),
  action: z.string(),
  result: z.string(),
  previous: z.string().nullable(),
  hash: z.string(),
});
// The other fields differ from action to action, so the schema leaves them open. They are JSON, as the type says.
const auditPage = z
  .object({ records: z.array(link), next: z.int().optional() })
  .openapi('AuditPage') as z.ZodType<AuditPage>;
const auditReplies = { 200: jsonReply('A page of the chain, oldest first.', auditPage) };
const publicKey = z.looseObject({ kid: z.string(), alg: z.literal('ES256'), use: z.literal('sig') });
const keySet = z.object({ keys: z.array(publicKey) }) as z.ZodType<KeySet>;
const LAST_SEQUENCE = 9_999_999_999;
const query = z.strictObject({ next: z.coerce.number().int().min(1).max(LAST_SEQUENCE).optional() });

const audienceQuery = z.strictObject({
  audience: z
    .enum(AUDIENCES, 'must be full or customer')
    .optional()
    .describe('`customer` gives the one to hand over, which names none of your accounts or stores. By default `full`.'),
});

async function currentCertificate(
  { table }: EvidenceDeps,
  jobId: string,
  audience: Audience = 'full',
): Promise<string> {
  // In this order, so that a certificate is never served after its withdrawal.
  const before = await requireJob(table, jobId);
  const jws = await readCertificate(table, jobId, audience);
  const { job } = await requireJob(table, jobId);
  const withdrawnAt =
    verificationOf(before.job)?.certificate.withdrawnAt ?? verificationOf(job)?.certificate.withdrawnAt;
  if (withdrawnAt !== undefined) {
    throw new Refusal('gone', 'certificate-withdrawn', `The certificate was withdrawn at ${isoTime(withdrawnAt)}.`);
  }
  if (!jws && audience === 'customer' && verificationOf(before.job)) {
    // The API cannot sign, and nothing is signed today on the strength of an earlier release's checks.
    throw new Refusal(
      'not-found',
      'no-customer-certificate',
      `The job was certified by a release that issued only the full certificate, which still stands. To verify it again and issue both: closeout replay ${jobId}`,
    );
  }
  if (!jws)
    throw new Refusal('not-found', 'no-certificate', `The job is ${stateOf(before.job)}, so it has no certificate.`);
  return jws;
}

export const evidenceRoutes = [
  defineRoute(
    {
      method: 'get',
      path: '/v1/deletions/{id}/certificate',
      operationId: 'getCertificate',
      grants: READ_GRANTS,
      summary: "Read a job's signed certificate; 410 once it is withdrawn",
      request: { params: jobParams, query: audienceQuery },
      responses: { 200: jsonReply('A compact JWS.', z.object({ jws: z.string() })) },
    },
    async (c, deps: EvidenceDeps) => {
      const jws = await currentCertificate(deps, c.req.valid('param').id, c.req.valid('query').audience);
      return c.json({ jws }, 200);
    },
  ),

  defineRoute(
    {
      method: 'get',
      path: '/v1/keys',
      operationId: 'getKeys',
      grants: READ_GRANTS,
      summary: 'Read the public key that certificates are checked with',
      responses: { 200: jsonReply('A JWK set.', keySet) },
    },
    async (c, deps: EvidenceDeps) => c.json({ keys: [await publicKeyOf(deps.signer)] }, 200),
  ),

  defineRoute(
    {
      method: 'get',
      path: '/v1/deletions/{id}/audit',
      operationId: 'listDeletionAudit',
      grants: ['audit', 'operate'],
      summary: "Read a job's audit chain",
      request: { params: jobParams, query },
      responses: auditReplies,
    },
    async (c, deps: EvidenceDeps) => {
      const { job } = await requireJob(deps.table, c.req.valid('param').id);
      return c.json(await readAudit(deps.table, job.id, c.req.valid('query').next), 200);
    },
  ),

  defineRoute(
    {
      method: 'post',
      path: '/v1/tenants/audit',
      operationId: 'listTenantAudit',
      grants: ['audit', 'hold'],
      summary: "Read the audit chain of a tenant's holds and reopenings",
      request: {
        body: jsonBody(z.strictObject({ tenantId: tenantIdField, next: z.int().min(1).max(LAST_SEQUENCE).optional() })),
      },
      responses: auditReplies,
    },
    async (c, deps: EvidenceDeps) => {
      const { tenantId, next } = c.req.valid('json');
      return c.json(await readAudit(deps.table, tenantSubject(await referenceFor(deps, tenantId)), next), 200);
    },
  ),

  defineRoute(
    {
      method: 'get',
      path: '/v1/pause/audit',
      operationId: 'listPauseAudit',
      grants: ['audit', 'operate'],
      summary: 'Read the audit chain of the global pause',
      request: { query },
      responses: auditReplies,
    },
    async (c, deps: EvidenceDeps) => c.json(await readAudit(deps.table, BRAKE_SUBJECT, c.req.valid('query').next), 200),
  ),
];
