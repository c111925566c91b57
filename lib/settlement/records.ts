import { createHash } from 'node:crypto';
import { SECOND } from '../core/duration.js';
import type { TenantRef } from '../core/ports.js';
import { type Item, type Key, type Query, TTL_ATTRIBUTE } from '../table/table.js';
import type { Period } from './periods.js';
import { bucketOf } from './shards.js';

// Amounts are whole minor units as decimal strings. The head is in head.ts. Code that writes to a ledger keeps these rules:
// - A line commits only with a condition on the head's `sealedThrough`, round and state.
// - Every commit of a run is fenced by the lease, and conditional on the head's version and, while closing, on the job.
// - Whatever changes what is owed or resolves a payout saves `withVerdictReset(head)` in the same transaction.
// - A statement's `net` is the sum of its account's lines in `lines`. Lines that no statement counts were skipped
//   while the account was set aside, and a later `restored` line holds their sum.
// - A `failed`, `returned` or `declined` payout has exactly one `reversal` line, unless it is marked `afterClosure`.
// - Whatever moves an amount between records keeps its `owedSince`, which decides whether a restore puts it in doubt.

/** What `sealedPayee` opens to. */
export type Payee = { readonly tenantId: string; readonly account: string };

/** One account of one tenant in one currency. Settlement copies it from record to record without opening it. */
export type Account = {
  /** A keyed hash of all three. */
  readonly accountKey: string;
  readonly currency: string;
  readonly sealedPayee: string;
};

export type Dated = {
  /** The earliest time at which any of the amount was booked or effective. A record that lacks it counts as 0. */
  readonly owedSince?: number;
};

/** Says that an entry id is taken. It holds nothing but keyed hashes and a random id, and is kept for good. */
export type Receipt = Key & { readonly format: 1; readonly fingerprint: string; readonly requestId: string };

/** Says which ledger first had an id that folds to this name. It holds only keyed hashes, and is kept for good. */
export type LedgerName = Key & { readonly format: 1; readonly ref: TenantRef };

export const LINE_KINDS = ['entry', 'restored', 'reversal', 'write-off'] as const;

/** An amount booked into a period. It never changes. */
export type Line = Key &
  Account &
  Dated & {
    readonly format: 1;
    /** `restored` is the sum of an account's lines that were skipped while it was set aside. */
    readonly kind: (typeof LINE_KINDS)[number];
    readonly amount: string;
    readonly effectiveAt: number;
    readonly sealedEntryId?: string;
    /** On a `restored` line, the parts of it that were reversals and write-offs. */
    readonly reversed?: string;
    readonly writtenOff?: string;
    /** On a reversal, the id of the payout that failed or came back. */
    readonly reverses?: string;
    /** When that payout expires, if a closure that was then cancelled has given it a TTL. */
    readonly payoutKeptUntil?: number;
    /** On a write-off, the sort key of its approval. */
    readonly approval?: string;
  };

/** Exists, and is in the due index, from a period's first line until its last statement. */
export type OpenPeriod = Key & Period & { readonly format: 1 };

/** An account's carry. There is none while that is zero. */
export type Balance = Key & Account & Dated & { readonly format: 1; readonly amount: string };

export type Statement = Key &
  Account & {
    readonly format: 1;
    readonly generation: number;
    readonly period: Period;
    /** The sort keys between which it counted the account's lines. */
    readonly lines: Range;
    readonly carryIn: string;
    readonly net: string;
    /** The parts of `net` that are earlier payouts owed again, and debts written off. 0.1.0 stored neither. */
    readonly reversed?: string;
    readonly writtenOff?: string;
    readonly payout: string;
    readonly carryOut: string;
    readonly payoutId?: string;
    /** The deletion job, on a final statement. */
    readonly jobId?: string;
  };

/** A payout only moves to a later one, unless it is released after a restore. docs/payouts.md says what each means. */
export const PAYOUT_STATES = [
  'awaiting-approval',
  'queued',
  'pending',
  'held',
  'unknown',
  'accepted',
  'paid',
  'failed',
  'returned',
  'declined',
] as const;
export type PayoutState = (typeof PAYOUT_STATES)[number];

export const PAYOUT_RESULTS = ['paid', 'failed', 'returned'] as const;
export type PayoutResult = (typeof PAYOUT_RESULTS)[number];

export type Payout = Key &
  Account &
  Dated & {
    readonly format: 1;
    readonly version: number;
    /** Also the provider's idempotency key. */
    readonly payoutId: string;
    readonly ref: TenantRef;
    readonly generation: number;
    /** The statement's sort key. */
    readonly statement: string;
    readonly amount: string;
    readonly state: PayoutState;
    readonly createdAt: number;
    /** It was above `approveAbove` when it was stated, so it is not paid until it has `approvedBy`, an IAM caller. */
    readonly needsApproval?: true;
    readonly approvedBy?: string;
    readonly approvedAt?: number;
    /** The payment service's own name for it, which may hold the tenant's id. */
    readonly sealedReference?: string;
    /** Written before each `pay`. All but `lastAt` are as they were at the first. */
    readonly sent?: {
      readonly function: string;
      readonly keyLifetimeMs: number;
      readonly firstAt: number;
      readonly lastAt: number;
    };
    /** How many times a run has called the provider about this payout. */
    readonly attempts?: number;
    /** Who gave the latest result: an IAM caller, or `provider`. */
    readonly reportedBy?: string;
    readonly reportedAt?: number;
    /** Its statement was written after a restore, so a payment under its id may have had another amount. */
    readonly restated?: true;
    /** The IAM caller who confirmed, after a restore, that it had not been paid. */
    readonly releasedBy?: string;
    /** It came back after its ledger had closed, so no line reverses it. */
    readonly afterClosure?: true;
  };

/** One approval to write off a closing tenant's debts. */
export type WriteOff = Key & {
  readonly format: 1;
  readonly version: number;
  readonly jobId: string;
  readonly actor: string;
  readonly at: number;
  /** Opens to `{approvedBy, reason}`. */
  readonly sealedApproval: string;
  /** The sums of its lines, by currency. */
  readonly amounts: Readonly<Record<string, string>>;
  readonly accounts: number;
  /** False between the transactions of one that takes several. */
  readonly complete: boolean;
};

export type Range = { readonly from: string; readonly to: string };

const LEDGER = 'LEDGER#';
export const BALANCES = 'BALANCE#';
export const STATEMENTS = 'STATEMENT#';
/** Later than the end of any period. */
export const END_OF_TIME: number = 10 ** 15 - 1;

const sortableTime = (epochMs: number): string => String(epochMs).padStart(15, '0');
const sortableRound = (round: number): string => String(round).padStart(8, '0');
const slot = (round: number, end: number): string => `${sortableRound(round)}#${sortableTime(end)}`;

export function ledgerPartition(ref: TenantRef): string {
  return `${LEDGER}${ref}`;
}

export function ledgerKey(ref: TenantRef, sk: string): Key {
  return { pk: ledgerPartition(ref), sk };
}

export function refOfLedger({ pk }: Key): TenantRef {
  return pk.slice(LEDGER.length);
}

/** A ledger's place in the list index. */
export function listedLedger(ref: TenantRef): { readonly listPk: string; readonly listSk: string } {
  return { listPk: 'LEDGERS', listSk: ref };
}

export function ledgersFrom(from: string): Query {
  return { index: 'list', partition: listedLedger(from).listPk, sort: { from, to: '~' } };
}

/** Past its retention. DynamoDB removes a record some days late, and until then no report may show it. */
export function isExpired(item: Item, now: number): boolean {
  return Number(item[TTL_ATTRIBUTE]) * SECOND <= now;
}

export function receiptKey(entryHash: string): Key {
  return { pk: `ENTRY#${entryHash}`, sk: 'RECEIPT' };
}

export function ledgerNameKey(nameHash: string): Key {
  return { pk: `ENTRY#${nameHash}`, sk: 'LEDGER_NAME' };
}

export function lineKey(ref: TenantRef, round: number, end: number, accountKey: string, lineId: string): Key {
  return ledgerKey(ref, `LINE#${slot(round, end)}#${accountKey}#${lineId}`);
}

/** From the key, so that even a line that cannot be read says whose it is. */
export function accountKeyOfLine({ sk }: Key): string {
  return sk.split('#')[3] ?? '';
}

/** What the sort keys of all the lines of its period start with. */
export function periodPrefixOf({ sk }: Key): string {
  return `${sk.split('#', 3).join('#')}#`;
}

export function periodEndOfLine({ sk }: Key): number {
  return Number(sk.split('#')[2]);
}

/** The lines of a round's periods that end from `firstEnd` to `lastEnd`. */
export function lineRange(round: number, firstEnd: number, lastEnd: number): Range {
  return { from: `LINE#${slot(round, firstEnd)}#`, to: `LINE#${slot(round, lastEnd)}#~` };
}

export function openPeriodKey(ref: TenantRef, round: number, end: number): Key {
  return ledgerKey(ref, `OPEN#${slot(round, end)}`);
}

/** A round's open periods that end by `lastEnd`, oldest first. */
export function openPeriods(ref: TenantRef, round: number, lastEnd: number): Query {
  const sort = { from: openPeriodKey(ref, round, 0).sk, to: openPeriodKey(ref, round, lastEnd).sk };
  return { partition: ledgerPartition(ref), sort };
}

export function balanceKey(ref: TenantRef, accountKey: string): Key {
  return ledgerKey(ref, `${BALANCES}${accountKey}`);
}

/** A final statement takes the round that it opens, so it cannot collide with a period that ends at the same time. */
export function statementKey(ref: TenantRef, round: number, end: number, accountKey: string): Key {
  return ledgerKey(ref, `${STATEMENTS}${slot(round, end)}#${accountKey}`);
}

export function payoutIdOf({ pk, sk }: Key): string {
  return createHash('sha256').update(`${pk}#${sk}`).digest('hex').slice(0, 32);
}

export function payoutKey(payoutId: string): Key {
  return { pk: `PAYOUT#${payoutId}`, sk: 'STATE' };
}

/** A payout's place in the list index: by state, oldest first. */
export function listedAt(
  state: PayoutState,
  createdAt: number,
  payoutId: string,
): { readonly listPk: string; readonly listSk: string } {
  return { listPk: `PAYOUTS#${state}`, listSk: `${sortableTime(createdAt)}.${payoutId}` };
}

export function payoutsIn(state: PayoutState, createdBy: number = END_OF_TIME): Query {
  const { listPk, listSk } = listedAt(state, createdBy, '~');
  return { index: 'list', partition: listPk, sort: { from: sortableTime(0), to: listSk } };
}

export function writeOffKey(ref: TenantRef, approvalHash: string): Key {
  return ledgerKey(ref, `WRITEOFF#${approvalHash}`);
}

type Work = 'LEDGER' | 'PAYOUT';

export function dueAt(work: Work, ref: TenantRef, epochMs: number): { readonly duePk: string; readonly dueSk: string } {
  return { duePk: `${work}#${bucketOf(ref)}`, dueSk: sortableTime(epochMs) };
}

/** Oldest first. `Number(item.dueSk)` is an item's due time. */
export function dueBy(work: Work, bucket: number, epochMs: number, since = 0): Query {
  const sort = { from: sortableTime(since), to: sortableTime(epochMs) };
  return { index: 'due', partition: `${work}#${bucket}`, sort };
}
