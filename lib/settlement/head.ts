import type { TenantRef } from '../core/ports.js';
import { readRecord, replace } from '../table/records.js';
import type { Item, Key, Write } from '../table/table.js';
import { FIRST_GENERATION } from '../tenants/records.js';
import type { Period } from './periods.js';
import { dueAt, ledgerKey, ledgerPartition, listedLedger, refOfLedger } from './records.js';

export type BlockReason = 'debt' | 'approval' | 'payout' | 'set-aside';

/**
 * `closing` awaits a final statement or a verdict, and a `BlockReason` is a verdict. Until `expiring`, which is when
 * nothing is owed and the records are being given their TTL, the ledger takes entries.
 */
export type LedgerState = 'open' | 'closing' | BlockReason | 'expiring' | 'closed';

/** A ledger's negative and positive balances in one currency, each summed as a positive amount. */
export type CurrencyBalance = { readonly currency: string; readonly debt: string; readonly credit: string };

/** One for each tenant. Every settlement write is conditional on its version. It is never deleted. */
export type Head = Key & {
  readonly format: 1;
  readonly version: number;
  readonly ref: TenantRef;
  readonly state: LedgerState;
  /** The tenant's. Each may be another customer. */
  readonly generation: number;
  /** When that generation began, unless it is the first. */
  readonly reopenedAt?: number;
  /** Opens the ledger's sealed text. Absent until the first entry. */
  readonly wrappedKey?: string;
  /** Rises when a final statement is sealed, which seals the future periods of the old round too. */
  readonly round: number;
  /** No line can be added to a period that ends at or before this. */
  readonly sealedThrough: number;
  /** The end of the last period whose statements are all written. */
  readonly settledThrough: number;
  /** The last account key done, while a period's statements take several transactions. */
  readonly statedThrough?: string;
  /** Names the sum that the ledger's checkpoint holds, while one takes several runs. */
  readonly summing?: string;
  /** Whether the statements that are being written pay nothing, once that has been decided for a closing tenant. */
  readonly withholding?: boolean;
  /** A balance was due, and was carried because the closing tenant had a debt. */
  readonly withheld?: true;
  /** What the verdict `debt` rests on. */
  readonly balances?: readonly CurrencyBalance[];
  /** The previous round is sealed, and its final statement is not yet all written. */
  readonly sealedFinal?: { readonly jobId: string; readonly period: Period };
  readonly unresolvedPayouts: number;
  /** By account key: the sort key from which that account's lines are in no statement. */
  readonly setAside: Readonly<Record<string, string>>;
  /** The deletion job, in every state but `open`. */
  readonly jobId?: string;
  /** The last job that was given a final statement. */
  readonly finalJobId?: string;
  /** A payout failed while closing, so those of further final statements wait for a person. */
  readonly holdsPayouts?: boolean;
  /** The last balance written off since the verdict, while a write-off takes several transactions. */
  readonly writtenOffThrough?: string;
  /** The deletion job has not yet been notified of the state. */
  readonly notifyPending?: true;
  /** The last sort key that was given its TTL, while `expiring`. */
  readonly expiredThrough?: string;
  readonly keptUntil?: number;
};

/** The table holds `notifyPending` under the name `untold`. */
type StoredHead = Omit<Head, 'notifyPending'> & { readonly untold?: true };

export function headKey(ref: TenantRef): Key {
  return ledgerKey(ref, 'HEAD');
}

export function isHeadKey(key: Key): boolean {
  return key.pk.startsWith(ledgerPartition('')) && key.sk === headKey(refOfLedger(key)).sk;
}

/** A tenant with no head has an open, empty ledger. */
export function readHead(ref: TenantRef, item: Item | undefined): Head {
  const stored = readRecord<StoredHead>(item, 1);
  if (stored) {
    const { untold, ...head } = stored;
    return { ...head, notifyPending: untold };
  }
  return {
    ...headKey(ref),
    format: 1,
    version: 0,
    ref,
    state: 'open',
    generation: FIRST_GENERATION,
    round: 0,
    sealedThrough: 0,
    settledThrough: 0,
    unresolvedPayouts: 0,
    setAside: {},
  };
}

/** Compare-and-set. The head stays in the due index for exactly as long as it has work that no period stands for. */
export function saveHead(next: Head): { readonly write: Write; readonly record: Head } {
  const hasWork =
    next.state === 'closing' ||
    next.state === 'expiring' ||
    (next.state === 'open' && next.withheld) ||
    next.notifyPending ||
    next.sealedFinal !== undefined ||
    Object.keys(next.setAside).length > 0;
  const due = hasWork ? dueAt('LEDGER', next.ref, 0) : { duePk: undefined, dueSk: undefined };
  const { notifyPending, ...head } = next;
  const { write, record } = replace<StoredHead>({
    ...head,
    ...due,
    ...(head.wrappedKey && listedLedger(head.ref)),
    untold: notifyPending,
  });
  return { write, record: readHead(next.ref, record) };
}

export function takesEntries({ state }: Head): boolean {
  return state !== 'expiring' && state !== 'closed';
}

/** After anything that changes what is owed: a closing ledger's verdict no longer stands. */
export function withVerdictReset(head: Head): Head {
  if (head.state === 'open' || !takesEntries(head)) return head;
  return { ...head, state: 'closing', withholding: head.withholding || undefined };
}

/** Who may open a ledger's key. */
export function keyOwner(ref: TenantRef): string {
  return `ledger:${ref}`;
}
