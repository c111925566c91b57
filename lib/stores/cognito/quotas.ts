import type { MiddlewareStack } from '@smithy/types';
import type { Clock } from '../../core/clock.js';
import { SECOND } from '../../core/duration.js';
import type { StoreContext } from '../store.js';
import { CHANGES_PER_SECOND, type CognitoConfig, READS_PER_SECOND } from './kind.js';

// Cognito's quotas are by category, for a whole account and Region, so the product shares them with Closeout. At the
// default rates all jobs together use about 40% of each.

const CATEGORIES: Readonly<Record<string, { readonly name: string; readonly perRead: number }>> = {
  AdminGetUserCommand: { name: 'UserRead', perRead: 2 }, // 120 a second
  AdminListGroupsForUserCommand: { name: 'UserResourceRead', perRead: 1 }, // 50
  ListUsersCommand: { name: 'UserList', perRead: 0.5 }, // 30
  ListUsersInGroupCommand: { name: 'UserList', perRead: 0.5 },
  ListGroupsCommand: { name: 'UserPoolResourceRead', perRead: 0.1 }, // 5 in one pool
  DeleteGroupCommand: { name: 'UserPoolResourceUpdate', perRead: 0.1 }, // 5 in one pool
};

/** By category, when the latest requests start. It outlives a client, since one process opens many in turn. */
const startsByClock = new WeakMap<Clock, Map<string, number[]>>();

/**
 * Makes each attempt wait for its turn among all workers, and then until this process has sent fewer than its category's
 * share in the last second. Turns can come in bursts, and `doctor` and `plan` take none.
 */
export function keepToQuotas<Input extends object, Output extends object>(
  stack: MiddlewareStack<Input, Output>,
  { config, clock, aws, home, awaitTurn }: StoreContext<CognitoConfig>,
): void {
  const { ratePerSecond = CHANGES_PER_SECOND, readsPerSecond = READS_PER_SECOND, roleArn } = config;
  const account = roleArn?.split(':')[4] ?? home.account;
  const starts = startsByClock.get(clock) ?? new Map<string, number[]>();
  startsByClock.set(clock, starts);
  stack.add(
    (next, { commandName = '' }) =>
      async (args) => {
        const { name = 'UserUpdate', perRead } = CATEGORIES[commandName] ?? {};
        const allowed = perRead ? Math.ceil(perRead * readsPerSecond) : ratePerSecond;
        await awaitTurn?.(`cognito:${aws.region}:${account}:${name}`, allowed);
        const now = clock.monotonic();
        const recent = (starts.get(name) ?? []).filter((at) => at > now - SECOND);
        const waitMs = (recent.at(-allowed) ?? now - SECOND) + SECOND - now;
        starts.set(name, [...recent, now + waitMs]);
        if (waitMs > 0) await clock.sleep(waitMs);
        return next(args);
      },
    // Inside the retries, and before the permit.
    { step: 'finalizeRequest', priority: 'normal' },
  );
}
