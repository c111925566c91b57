import { STATUS_CODES } from 'node:http';
import { z } from '@hono/zod-openapi';
import { toFault } from '../core/classify.js';
import { type FieldProblem, invalidField, invalidFields, Refusal } from '../core/errors.js';
import { errorFields } from '../core/telemetry.js';
import type { PlanDeps } from '../deletion/queries/plan.js';
import { createRouter, type Problem, type Router, STATUS_OF_REFUSAL } from './http.js';
import type { EvidenceDeps } from './routes/evidence.js';
import { API_ROUTES } from './routes/index.js';
import type { ReportRouteDeps } from './routes/ledger-policy.js';

export type ApiDeps = ReportRouteDeps & PlanDeps & EvidenceDeps;

export const MAX_BODY_BYTES: number = 256 * 1024;

const FIELDS_LISTED = 50;
const MAX_FIELD_LENGTH = 100;
const MAX_DETAIL_LENGTH = 2000;
/** No request has fields deeper than this. */
const MAX_DEPTH = 4;

const shortened = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length).replace(/\p{Surrogate}$/u, '')}…` : text;

/** However much is wrong with a request, the reply is short. */
function problem(status: number, code: string, message: string, fields: readonly FieldProblem[] = []): Response {
  const errors = fields
    .slice(0, FIELDS_LISTED)
    .map((each) => ({ ...each, field: shortened(each.field, MAX_FIELD_LENGTH) }));
  const count = fields.length > 1 && message.length > MAX_DETAIL_LENGTH ? ` There are ${fields.length} problems.` : '';
  const detail = shortened(message, MAX_DETAIL_LENGTH) + count;
  const body: Problem = {
    ...{ type: 'about:blank', title: STATUS_CODES[status] ?? '', status, code, detail },
    ...(errors.length > 0 && { errors }),
    ...(errors.length < fields.length && { errorCount: fields.length }),
  };
  return new Response(JSON.stringify(body), { status, headers: { 'content-type': 'application/problem+json' } });
}

/** Decoders, API Gateway's among them, put this in the place of bytes that are not UTF-8. */
const REPLACEMENT = '\uFFFD';
const NOT_UTF8 = 'is not UTF-8 text, or holds U+FFFD in the place of such bytes; send the body as UTF-8';

function damagedFields(value: unknown, path: readonly (string | number)[]): string[] {
  if (typeof value === 'string') return value.includes(REPLACEMENT) ? [z.core.toDotPath(path) || 'body'] : [];
  if (typeof value !== 'object' || value === null || path.length === MAX_DEPTH) return [];
  return Object.entries(value).flatMap(([key, child]) =>
    damagedFields(child, [...path, Array.isArray(value) ? Number(key) : shortened(key, MAX_FIELD_LENGTH)]),
  );
}

function parsed(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}

/** Every body is JSON, whatever its content type says, and none is `{}`. So no body can slip past validation. */
async function withJsonBody(request: Request): Promise<Request> {
  const bytes = Buffer.from(await request.arrayBuffer());
  if (bytes.length > MAX_BODY_BYTES) {
    throw new Refusal(
      'too-large',
      'body-too-large',
      `body: has ${bytes.length} bytes; the limit is ${MAX_BODY_BYTES}.`,
    );
  }
  const body = new TextDecoder().decode(bytes) || '{}';
  const value = parsed(body);
  if (body.includes(REPLACEMENT)) {
    const fields = damagedFields(value, []);
    throw invalidFields((fields.length > 0 ? fields : ['body']).map((field) => ({ field, message: NOT_UTF8 })));
  }
  if (value === undefined) throw invalidField('body', 'is not valid JSON');
  return new Request(request.url, { method: 'POST', headers: { 'content-type': 'application/json' }, body });
}

export function createApi(deps: ApiDeps): Router {
  const app = createRouter();

  app.use(async (c, next) => {
    const started = deps.clock.monotonic();
    await next();
    // The pattern, not the path: a caller may have put anything in that.
    const route = c.req.matchedRoutes.at(-1)?.path;
    const ms = Math.round(deps.clock.monotonic() - started);
    deps.log.info('api.request', { method: c.req.method, route, status: c.res.status, ms });
  });
  app.use(async (c, next) => {
    if (!c.env.actor) throw new Refusal('forbidden', 'unauthenticated', 'The request has no IAM caller.');
    c.set('actor', c.env.actor);
    if (c.req.method === 'POST') c.req.raw = await withJsonBody(c.req.raw);
    await next();
  });

  for (const route of API_ROUTES) route.register(app, deps);

  app.notFound((c) => {
    // Middleware matches too, but under the method ALL.
    const accepts = (method: string): boolean =>
      app.router.match(method, c.req.path)[0].some(([[, route]]) => route.method === method);
    const allowed = ['GET', 'POST'].filter(accepts).join(', ');
    if (!allowed) return problem(404, 'no-such-route', 'There is no such route.');
    const reply = problem(405, 'method-not-allowed', `This route takes ${allowed}.`);
    reply.headers.set('allow', allowed);
    return reply;
  });
  app.onError((error) => {
    if (error instanceof Refusal)
      return problem(STATUS_OF_REFUSAL[error.kind], error.code, error.message, error.fields);
    deps.log.error('api.fault', errorFields(error));
    const { errorClass, retryable, message } = toFault(error);
    const temporary = retryable && errorClass !== 'unexpected';
    return problem(temporary ? 503 : 500, errorClass, `The request may or may not have taken effect: ${message}`);
  });
  return app;
}
