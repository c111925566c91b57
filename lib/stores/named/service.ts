import type { MiddlewareStack } from '@smithy/types';
import { toFault } from '../../core/classify.js';
import type { Drift, StoreContext } from '../store.js';
import type { NamedConfig } from './kind.js';

export type Context = StoreContext<NamedConfig>;

/** One secret, parameter, log group or stack. */
export interface Named {
  readonly name: string;
  /** It tells this one from a later one of the same name. */
  readonly arn?: string;
  /** It changes whenever the item does. Absent while the item is changing. */
  readonly revision?: string;
  /** Why it must not be deleted, and the fix. It follows a word such as "the stack". */
  readonly problem?: string;
  /** It has been deleted, and can be restored until then at the latest. */
  readonly recoverableUntil?: number;
}

export interface Listing {
  readonly items: readonly Named[];
  readonly next?: string;
}

/** All that differs between the kinds of named resource. */
export interface Service {
  readonly middlewareStack: MiddlewareStack<object, object>;
  /** One request. It lists at least all whose names begin with `start`, which may be empty. */
  list(start: string, token: string | undefined, signal: AbortSignal): Promise<Listing>;
  /** Where a listing lags or says too little: the item as it is now, if it exists. */
  describe?(name: string, signal: AbortSignal): Promise<Named | undefined>;
  /** Returns whether it was still there. */
  remove(item: Named, signal: AbortSignal): Promise<boolean>;
  /** Where deleting takes time: whether the item has gone. It throws if deleting has failed. */
  hasGone?(arn: string, signal: AbortSignal): Promise<boolean>;
  /** Where deleting an item can leave things behind: every item that may, and what one leaves. */
  readonly retention?: Pick<Service, 'list'> & { findingsOf(item: Named, signal: AbortSignal): Promise<Drift[]> };
  close(): void;
}

export function ifNotFound<Result>(result: Result): (error: unknown) => Result {
  return (error) => {
    if (toFault(error).errorClass !== 'not-found') throw error;
    return result;
  };
}

/** A token lasts for hours, and a job may be held for longer. Listing again from the start is always safe. */
export function listFrom(
  service: Pick<Service, 'list'>,
  start: string,
  token: string | undefined,
  signal: AbortSignal,
): Promise<Listing> {
  return service.list(start, token, signal).catch((error: unknown) => {
    if (token === undefined || !/^(Invalid|Validation)/.test(toFault(error).message)) throw error;
    return service.list(start, undefined, signal);
  });
}
