import type { SettlementPolicy } from '../core/settlement-policy.js';

// The rules of a close. A run and the preview both decide by them.

export interface Closing {
  readonly currency: string;
  /** The carry and the period's lines together. */
  readonly balance: bigint;
  /** A final statement ignores minimums. */
  readonly isFinal: boolean;
  readonly withholding: boolean | undefined;
}

export interface Figures {
  /** What would be paid, were nothing withheld. */
  readonly payable: bigint;
  readonly payout: bigint;
  readonly carryOut: bigint;
  readonly needsApproval: boolean;
}

/** All of a balance is paid, or none of it. */
export function figuresOf(policy: SettlementPolicy, { currency, balance, isFinal, withholding }: Closing): Figures {
  const minimum = isFinal ? 0n : BigInt(policy.minimumPayout[currency] ?? 0);
  const payable = balance > 0n && balance >= minimum ? balance : 0n;
  const payout = withholding ? 0n : payable;
  const limit = policy.approveAbove?.[currency];
  return { payable, payout, carryOut: balance - payout, needsApproval: limit !== undefined && payable > BigInt(limit) };
}

/** `amount` is all of an account, and `later` the part of it in periods after the one that is being stated. */
export function couldLeaveDebt({ amount, later }: { readonly amount: bigint; readonly later: bigint }): boolean {
  return amount < 0n || later < 0n;
}
