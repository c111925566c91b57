import type { TenantRef } from '../../core/ports.js';

export const DIFFERENCE_KINDS = [
  'net', // The statement's net is not the sum of its lines.
  'carry', // Its carry-in is not the previous carry-out.
  'balance', // The stored balance is not the last carry-out.
  'equation', // carryIn + net is not payout + carryOut, or the payout is negative.
  'uncounted', // A line of a settled period is in no statement.
  'counted-twice', // Two statements cover the same lines, or a line restores what was never skipped.
  'payout', // A payout is missing, differs from its statement, or has none.
  'reversal', // A failed payout lacks its one reversing line, or such a line has no payout.
  'unreadable', // A record is malformed, or the head is missing.
] as const;

export type DifferenceKind = (typeof DIFFERENCE_KINDS)[number];

/** Names the record but no amount, because it is stored, logged and shown. */
export type Difference = {
  readonly kind: DifferenceKind;
  readonly tenantRef: TenantRef;
  /** A sort key in the tenant's ledger. */
  readonly record: string;
};

export const MAX_LISTED = 100;

export type Findings = {
  readonly differenceCount: number;
  /** The first `MAX_LISTED`. */
  readonly differences: readonly Difference[];
};

export type Tally = Findings & {
  readonly ledgers: number;
  readonly statements: number;
  readonly lines: number;
};

export const RECONCILIATION_STATES = ['pending', 'matched', 'differed'] as const;

export type Report = Tally & {
  readonly reconciliationId: string;
  readonly state: (typeof RECONCILIATION_STATES)[number];
  /** Absent when it covers every tenant. */
  readonly tenantRef?: TenantRef;
  readonly requestedAt: string;
  readonly finishedAt?: string;
};

export const EMPTY_TALLY: Tally = { ledgers: 0, statements: 0, lines: 0, differenceCount: 0, differences: [] };

export function addTally(tally: Tally, more: Partial<Tally>): Tally {
  const { ledgers, statements, lines, differenceCount, differences } = { ...EMPTY_TALLY, ...more };
  return {
    ledgers: tally.ledgers + ledgers,
    statements: tally.statements + statements,
    lines: tally.lines + lines,
    differenceCount: tally.differenceCount + differenceCount,
    differences: [...tally.differences, ...differences].slice(0, MAX_LISTED),
  };
}

export function findingsOf(...differences: Difference[]): Findings {
  return { differenceCount: differences.length, differences };
}
