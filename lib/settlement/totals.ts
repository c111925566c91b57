import type { Item } from '../table/table.js';
import type { CurrencyBalance } from './head.js';
import type { Account } from './records.js';

export type Total = {
  readonly account: Account;
  readonly amount: bigint;
  readonly owedSince: number;
  /** The part of `amount` that belongs to periods after the one being stated. */
  readonly later: bigint;
  /** The parts that are reversals, and write-offs. */
  readonly reversed: bigint;
  readonly writtenOff: bigint;
};

/** One unreadable record makes its account's whole sum unreadable. */
export type Sum = Total | 'unreadable';

const isAmount = (value: unknown): value is string => typeof value === 'string' && /^-?\d+$/.test(value);

/** The amount in a line or a balance. */
export function readAmount(item: Item, accountKey: string): Sum {
  const { format, kind, amount, currency, sealedPayee } = item;
  if (format !== 1 || item.accountKey !== accountKey) return 'unreadable';
  if (typeof currency !== 'string' || typeof sealedPayee !== 'string') return 'unreadable';
  const { reversed = kind === 'reversal' ? amount : '0', writtenOff = kind === 'write-off' ? amount : '0' } = item;
  if (!isAmount(amount) || !isAmount(reversed) || !isAmount(writtenOff)) return 'unreadable';
  const owedSince = typeof item.owedSince === 'number' ? item.owedSince : 0;
  const parts = { later: 0n, reversed: BigInt(reversed), writtenOff: BigInt(writtenOff) };
  return { account: { accountKey, currency, sealedPayee }, amount: BigInt(amount), owedSince, ...parts };
}

export function add(sum: Sum | undefined, more: Sum): Sum {
  if (sum === undefined) return more;
  if (sum === 'unreadable' || more === 'unreadable') return 'unreadable';
  return {
    account: sum.account,
    amount: sum.amount + more.amount,
    owedSince: Math.min(sum.owedSince, more.owedSince),
    later: sum.later + more.later,
    reversed: sum.reversed + more.reversed,
    writtenOff: sum.writtenOff + more.writtenOff,
  };
}

type Part = 'amount' | 'later' | 'reversed' | 'writtenOff';

/** A sum as JSON. */
export type StoredSum = 'unreadable' | (Omit<Total, Part> & Readonly<Record<Part, string>>);

function mapParts<From, To>(parts: Readonly<Record<Part, From>>, map: (part: From) => To): Record<Part, To> {
  const { amount, later, reversed, writtenOff } = parts;
  return { amount: map(amount), later: map(later), reversed: map(reversed), writtenOff: map(writtenOff) };
}

export function storeSum(sum: Sum): StoredSum {
  return sum === 'unreadable' ? sum : { ...sum, ...mapParts(sum, String) };
}

export function loadSum(sum: StoredSum): Sum {
  return sum === 'unreadable' ? sum : { ...sum, ...mapParts(sum, BigInt) };
}

/** Debts and credits by currency. One account never offsets another. */
export class CurrencyTotals {
  private readonly totals = new Map<string, { debt: bigint; credit: bigint }>();

  add({ account: { currency }, amount }: Pick<Total, 'account' | 'amount'>): void {
    const total = this.totals.get(currency) ?? { debt: 0n, credit: 0n };
    if (amount < 0n) total.debt -= amount;
    else total.credit += amount;
    this.totals.set(currency, total);
  }

  has(side: 'debt' | 'credit'): boolean {
    return [...this.totals.values()].some((total) => total[side] > 0n);
  }

  list(): CurrencyBalance[] {
    return [...this.totals]
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([currency, { debt, credit }]) => ({ currency, debt: String(debt), credit: String(credit) }));
  }
}
