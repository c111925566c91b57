import type { Json as Cursor, JsonObject } from '../core/json.js';

/** Identifies one user to its driver, for good. It is tenant data, so it is stored sealed. */
export type Account = JsonObject;

/**
 * For a store that people sign in to. The engine records each page of accounts before it has them disabled, and later
 * has only those enabled. The rules in `store.ts` hold for its calls, and its access is `erase`.
 */
export interface SignInControl {
  /** At most about 100 accounts that are enabled, and are the tenant's alone. */
  list(
    cursor: Cursor | undefined,
    signal: AbortSignal,
  ): Promise<{ readonly accounts: readonly Account[]; readonly next?: Cursor }>;
  /**
   * Signs out and disables those that `list` would still give, until its permit is refused, and returns them.
   * `inDoubt` says that a request went unanswered, and may still land.
   */
  disable(
    accounts: readonly Account[],
    signal: AbortSignal,
  ): Promise<{ readonly disabled: readonly Account[]; readonly inDoubt?: true }>;
  /** Enables those that still exist and are disabled, and counts them. It uses neither the tenant's ids nor its links. */
  enable(accounts: readonly Account[], signal: AbortSignal): Promise<number>;
  close(): Promise<void>;
}
