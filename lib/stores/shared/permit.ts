import type { MiddlewareStack } from '@smithy/types';
import { Fault } from '../../core/errors.js';

/** A request was not sent, because erasing has been stopped. The store is not at fault. */
export class Withheld extends Fault {
  constructor() {
    super('refused', 'Erasing has been stopped.');
  }
}

/** Resolves if a request that erases may be sent now. Once it has rejected with `Withheld`, it always does. */
export type Permit = () => Promise<void>;

/** A `catch` handler that gives `result` for a request which was withheld, so that the rest of its page is counted. */
export function ifWithheld<Result>(result: Result): (error: unknown) => Result {
  return (error) => {
    if (error instanceof Withheld) return result;
    throw error;
  };
}

const CHANGES_DATA = /^(Admin(?!Get|List)|Delete|Remove|Abort|Update|BatchWrite)/;

/** Has an SDK client wait for the permit before each attempt to change data, its own retries included. */
export function requirePermit<Input extends object, Output extends object>(
  stack: MiddlewareStack<Input, Output>,
  permit: Permit | undefined,
): void {
  if (!permit) return;
  stack.add(
    (next, { commandName = '' }) =>
      async (args) => {
        if (CHANGES_DATA.test(commandName)) await permit();
        return next(args);
      },
    { step: 'finalizeRequest', priority: 'low' },
  );
}
