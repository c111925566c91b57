import type { Clock } from '../../core/clock.js';
import { SECOND } from '../../core/duration.js';
import { Fault } from '../../core/errors.js';
import type { RemoteFunction } from '../../core/ports.js';

type Payment = {
  /** The idempotency key. It is the same in every request for this payout. */
  readonly payoutId: string;
  readonly tenantId: string;
  readonly account: string;
  readonly currency: string;
  /** Whole minor units, above zero. It may exceed 2^53. */
  readonly amount: string;
};

/** The event of a payout provider's function. A `pay` that arrives after `sendBy`, an ISO time, must pay nothing. */
export type PayoutRequest =
  (Payment & { readonly action: 'pay'; readonly sendBy: string }) | (Payment & { readonly action: 'lookup' });

const STATUSES = ['paid', 'accepted', 'failed', 'returned', 'not-found', 'unknown'] as const;

/** `failed` promises that no request with this key has paid, or ever will. If in doubt, answer `unknown` or throw. */
export type PayoutResponse = {
  readonly payoutId: string;
  readonly status: (typeof STATUSES)[number];
  /** The amount of the payment that a `lookup` found. It lets a payout that was stated again after a restore be resolved. */
  readonly amount?: string;
  /** The payment service's own id for the payment, which statements show. Up to 256 characters. */
  readonly reference?: string;
};

export const MAX_REFERENCE_LENGTH = 256;

export const CALL_TIMEOUT_MS: number = 20 * SECOND;

/** Rejects unless the function gives a well-formed answer about this very payout, in time. */
export async function callProvider(
  provider: Pick<RemoteFunction, 'call'>,
  request: PayoutRequest,
  clock: Clock,
  leaderSignal: AbortSignal,
): Promise<PayoutResponse> {
  leaderSignal.throwIfAborted();
  const controller = new AbortController();
  const signal = AbortSignal.any([leaderSignal, controller.signal]);
  const timeOut = async (): Promise<never> => {
    await clock.sleep(CALL_TIMEOUT_MS, signal);
    throw new Fault('timeout', 'The provider did not answer in time.');
  };
  const reply = await Promise.race([provider.call(request, signal), timeOut()]).finally(() => controller.abort());
  const answer = reply as Partial<Record<keyof PayoutResponse, unknown>> | null | undefined;
  const status = STATUSES.find((each) => each === answer?.status);
  const amount = typeof answer?.amount === 'string' ? answer.amount : undefined;
  // A reference that cannot be kept must not cost the result.
  const given = Number.isSafeInteger(answer?.reference) ? String(answer?.reference) : answer?.reference;
  const reference = typeof given === 'string' && given.length <= MAX_REFERENCE_LENGTH ? given : undefined;
  if (status && answer?.payoutId === request.payoutId) return { payoutId: request.payoutId, status, amount, reference };
  throw new Fault('refused', `The provider must answer with the payoutId and a status: ${STATUSES.join(', ')}.`);
}
