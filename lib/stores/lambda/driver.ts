import { InvokeCommand, LambdaClient, ResourceConflictException } from '@aws-sdk/client-lambda';
import type { z } from 'zod';
import { Fault } from '../../core/errors.js';
import { absentUnlessLocked, type Locks, withLocks } from '../shared/locks.js';
import { render } from '../shared/template.js';
import { type BatchPosition, valueBatch } from '../shared/value-batches.js';
import type { Cursor, Driver, Eraser, Inspection, Inspector, StoreContext } from '../store.js';
import type { EraseRequest, ListReply, ListRequest, VerifyReply, VerifyRequest } from './contract.js';
import type { LambdaConfig } from './kind.js';
import { eraseReply, failure, listReply, verifyReply, whatIsWrong } from './replies.js';

type Action =
  | Pick<ListRequest, 'action' | 'limit' | 'cursor' | 'values'>
  | Pick<EraseRequest, 'action' | 'items' | 'values'>
  | Pick<VerifyRequest, 'action' | 'cursor' | 'values'>;

/** What one request covers: the whole tenant, or one batch of the link's values. */
interface Scope {
  readonly values?: readonly string[];
  /** The function's own cursor. */
  readonly cursor?: string;
  /** The driver's next cursor, given the function's. */
  next(cursor: string | undefined): Cursor | undefined;
}

type LinkedPosition = BatchPosition<string> & { readonly locks?: Locks };

const MAX_PAGE = 1000;

interface UsersFunction {
  call<Reply>(action: Action, shape: z.ZodType<Reply>, signal: AbortSignal): Promise<Reply>;
  close(): Promise<void>;
}

function usersFunction(FunctionName: string, context: StoreContext<LambdaConfig>): UsersFunction {
  const { name, config, subject, aws } = context;
  // One attempt: after a lost reply the function may still be running, and only the worker may decide to call again.
  const client = new LambdaClient({ ...aws, region: FunctionName.split(':')[3] ?? aws.region, maxAttempts: 1 });

  function requestFor(action: Action): ListRequest | EraseRequest | VerifyRequest {
    const { tenantId, generation } = subject;
    const aliases = (config.aliases ?? []).map((alias) => [alias, render(`{alias.${alias}}`, subject)]);
    return { version: 1, resource: name, tenantId, generation, aliases: Object.fromEntries(aliases), ...action };
  }

  async function invoke(action: Action, abortSignal: AbortSignal): Promise<unknown> {
    const command = new InvokeCommand({ FunctionName, Payload: JSON.stringify(requestFor(action)) });
    if (action.action === 'erase') await context.permit?.();
    const { FunctionError, Payload } = await client.send(command, { abortSignal }).catch((error: unknown) => {
      if (!(error instanceof ResourceConflictException)) throw error;
      throw new Fault('unavailable', `${FunctionName} is not active yet.`);
    });
    if (FunctionError) throw new Fault('unavailable', `${FunctionName} threw or timed out; its own log says why.`);
    return JSON.parse(Payload?.transformToString() || 'null');
  }

  return {
    async call(action, shape, signal) {
      const reply = await invoke(action, signal);
      const reason = failure.safeParse(reply).data?.reason;
      if (reason) throw new Fault(reason, `${FunctionName} answered that it failed; its own log says why.`);
      const { data, error } = shape.safeParse(reply);
      if (!error) return data;
      throw new Fault('refused', `${FunctionName} gave a wrong reply to ${action.action}: ${whatIsWrong(error)}.`);
    },
    close: async () => client.destroy(),
  };
}

async function scopeAt(
  context: StoreContext<LambdaConfig>,
  from: Cursor | undefined,
  signal: AbortSignal,
): Promise<Scope> {
  const { config, links, name } = context;
  if (!config.value) return { cursor: from as string | undefined, next: (cursor) => cursor };
  return valueBatch(links.own(name, 0), (from ?? {}) as LinkedPosition, signal);
}

function eraser(context: StoreContext<LambdaConfig>): Eraser {
  const { call, close } = usersFunction(context.config.function, context);
  return {
    async list(from, allowed, signal) {
      const limit = Math.min(allowed, MAX_PAGE);
      const { values, cursor, next } = await scopeAt(context, from, signal);
      const listed: Omit<ListReply, 'status'> =
        values?.length === 0
          ? { items: [] }
          : await call({ action: 'list', limit, cursor, values }, listReply(limit), signal);
      const { items } = listed;
      return {
        size: items.length,
        next: next(listed.cursor ?? undefined),
        async erase(signal) {
          if (items.length === 0) return { deleted: 0, alreadyAbsent: 0 };
          const { deleted, alreadyAbsent } = await call(
            { action: 'erase', items, values },
            eraseReply(items.length),
            signal,
          );
          return { deleted, alreadyAbsent };
        },
      };
    },
    close,
  };
}

function inspectionOf(reply: VerifyReply, verifyFunction: string): Inspection {
  switch (reply.status) {
    case 'absent':
      return reply;
    case 'present':
      return { status: 'present', count: reply.count, next: reply.cursor ?? undefined };
    case 'unfinished':
      return { status: 'unfinished', next: reply.cursor };
    case 'locked':
      return { status: 'locked', count: reply.count, until: reply.until ? Date.parse(reply.until) : undefined };
    case 'unverifiable':
      return { status: 'unverifiable', why: `${verifyFunction} could not tell. Fix what its log says, then resume.` };
  }
}

/** `seen` is about one batch of values. The result is about all of them from there on. */
function acrossBatches(seen: Inspection, scope: Scope, earlier: Locks | undefined): Inspection {
  if (seen.status === 'unverifiable') return seen;
  const locks =
    seen.status === 'locked' ? withLocks(earlier, seen.count, seen.until ?? Number.POSITIVE_INFINITY) : earlier;
  const position = scope.next('next' in seen ? (seen.next as string | undefined) : undefined);
  const next = position === undefined ? undefined : { ...(position as LinkedPosition), locks };
  if (seen.status === 'present') return { ...seen, next };
  return next ? { status: 'unfinished', next } : absentUnlessLocked(locks);
}

function inspector(context: StoreContext<LambdaConfig>): Inspector {
  const { verifyFunction } = context.config;
  const { call, close } = usersFunction(verifyFunction, context);
  return {
    async inspect(from, signal) {
      const scope = await scopeAt(context, from, signal);
      const { values, cursor } = scope;
      const reply: VerifyReply =
        values?.length === 0
          ? { status: 'absent' }
          : await call({ action: 'verify', cursor, values }, verifyReply, signal);
      const seen = inspectionOf(reply, verifyFunction);
      return values ? acrossBatches(seen, scope, (from as LinkedPosition | undefined)?.locks) : seen;
    },
    // There is no locator to prove, and no store to look around in.
    drift: async () => [],
    close,
  };
}

export const lambdaDriver: Driver<LambdaConfig> = { eraser, inspector };
