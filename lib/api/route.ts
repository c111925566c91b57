import type { RouteConfig, RouteHandler } from '@hono/zod-openapi';
import { type ApiEnv, problemReplies, type Router } from './http.js';

/** Each is a `grantX` method of the construct. */
export type GrantName =
  | 'submit'
  | 'read'
  | 'audit'
  | 'operate'
  | 'abandon'
  | 'hold'
  | 'reveal'
  | 'book'
  | 'payouts'
  | 'writeOff'
  | 'finance'
  | 'approve';

/** `grantAudit` and `grantOperate` allow everything that `grantRead` does. */
export const READ_GRANTS = ['read', 'audit', 'operate'] as const;

export interface RouteSpec extends RouteConfig {
  readonly method: 'get' | 'post';
  /** Generated clients name their methods after it, so a change breaks callers. */
  readonly operationId: string;
  /** A route that changes something has exactly one grant. One that returns a raw id has none of `READ_GRANTS`. */
  readonly grants: readonly [GrantName, ...GrantName[]];
}

export interface ApiRoute<Spec extends RouteSpec, Deps> {
  readonly spec: Spec;
  /** The spec as OpenAPI describes it. */
  readonly operation: RouteConfig;
  readonly register: (router: Router, deps: Deps) => void;
}

type Handler<Spec extends RouteSpec> = RouteHandler<Spec, ApiEnv>;

/** Declares a route. After adding or changing one, run `npm run openapi` to regenerate what is derived from it. */
export function defineRoute<const Spec extends RouteSpec, Deps>(
  spec: Spec,
  handle: (c: Parameters<Handler<Spec>>[0], deps: Deps) => ReturnType<Handler<Spec>>,
): ApiRoute<Spec, Deps> {
  const { grants: _grants, ...config } = spec;
  const operation: RouteConfig = { ...config, responses: { ...spec.responses, ...problemReplies } };
  // The signature has checked the handler against the spec. Hono's own check cannot follow a generic one.
  return {
    spec,
    operation,
    register: (router, deps) => router.openapi(operation, (c) => handle(c as never, deps) as never),
  };
}
