import { inParallel } from '../../core/in-parallel.js';
import { type Item, queryAll, type Table } from '../../table/table.js';
import { type Head, takesEntries } from '../head.js';
import { unpaidPayouts } from '../payouts/unpaid.js';
import { roundOf } from '../reconciliation/expiry.js';
import {
  type Account,
  accountKeyOfLine,
  BALANCES,
  END_OF_TIME,
  ledgerPartition,
  lineRange,
  type OpenPeriod,
  openPeriods,
  periodEndOfLine,
  type Range,
} from '../records.js';
import { readAmount } from '../totals.js';
import { periodPrefixes } from './lines.js';

/** Where one account's money is. Together, these are all that was booked to it, less all that has been paid. */
export interface AccountSums {
  readonly accountKey: string;
  /** Absent if none of its records can be read. */
  account?: Account;
  carried: bigint;
  /** Payouts that have no result. */
  unpaid: bigint;
  /** The lines in no statement, by the end of their period. Without `byPeriod` they are all under 0. */
  readonly unstated: Map<number, bigint>;
  unreadable: boolean;
}

/** An account that was summed up to and including the record `sk`. It holds only while the head has that version. */
export type BegunAccount = {
  readonly version: number;
  readonly sk: string;
  readonly carried: string;
  readonly unstated: readonly (readonly [number, string])[];
  readonly unreadable: boolean;
};

/** Reading goes on with the first account whose key is this one or above. */
export type AccountPosition = { readonly accountKey: string; readonly begun?: BegunAccount };

export interface AccountScan {
  readonly from?: AccountPosition;
  readonly withUnpaid?: boolean;
  readonly byPeriod?: boolean;
  /** Asked after each record, with the counts so far. */
  mustStop(records: number, accounts: number): boolean;
}

/** Records are read in the order of `rank`: by account, and within one its balance, its lines and its payouts. */
type Ranked = { readonly rank: string; readonly accountKey: string; readonly item: Item };
type Stream = Iterator<Ranked> | AsyncIterator<Ranked>;

const LINES_IN_MEMORY = 5000;
const SMALLEST_PAGE = 50;
const STREAM_CONCURRENCY = 8;
/** Sorts after any line. A payout's own sort key does. */
const PAYOUT_SK = 'STATE';

const isBalance = ({ sk }: Item): boolean => sk.startsWith(BALANCES);

function ranked(item: Item): Ranked {
  const ofLedger = isBalance(item) ? item.sk.slice(BALANCES.length) : accountKeyOfLine(item);
  const accountKey = item.sk === PAYOUT_SK ? String(item.accountKey) : ofLedger;
  return { rank: `${accountKey} ${item.sk}`, accountKey, item };
}

function sorted(items: readonly Item[]): Stream {
  return items
    .map(ranked)
    .sort((a, b) => (a.rank < b.rank ? -1 : 1))
    .values();
}

/** The records under one prefix are in the order of their accounts already. */
async function* streamOf(
  table: Table,
  { ref }: Head,
  prefix: string,
  from: AccountPosition | undefined,
  limit: number,
): AsyncGenerator<Ranked> {
  const first = prefix + (from?.accountKey ?? '');
  const [, start = first] = [first, from?.begun?.sk ?? first, `${first}#~`].sort();
  const sort = { from: start, to: `${prefix}~` };
  for await (const item of queryAll(table, { partition: ledgerPartition(ref), sort, limit })) yield ranked(item);
}

async function lineStreams(table: Table, head: Head, from: AccountPosition | undefined): Promise<Stream[]> {
  const { ref, round, sealedFinal, settledThrough } = head;
  const sort: Range = {
    from: lineRange(sealedFinal ? round - 1 : round, settledThrough + 1, 0).from,
    to: lineRange(round, 0, END_OF_TIME).to,
  };
  const all = from ? undefined : await table.query({ partition: ledgerPartition(ref), sort, limit: LINES_IN_MEMORY });
  if (all && !all.next) return [sorted(all.items)];
  const prefixes = await periodPrefixes(table, ref, sort);
  const limit = Math.max(SMALLEST_PAGE, Math.floor(LINES_IN_MEMORY / prefixes.length));
  return prefixes.map((prefix) => streamOf(table, head, prefix, from, limit));
}

async function* merged(streams: readonly Stream[]): AsyncGenerator<Ranked> {
  const fronts = await inParallel(streams, STREAM_CONCURRENCY, async (stream) => ({
    stream,
    next: await stream.next(),
  }));
  for (;;) {
    const live = fronts.filter(({ next }) => !next.done);
    if (live.length === 0) return;
    const lowest = live.reduce((a, b) => (b.next.value.rank < a.next.value.rank ? b : a));
    yield lowest.next.value;
    lowest.next = await lowest.stream.next();
  }
}

/** While a run is part-way through some statements, the sort key up to which its first accounts' lines are in them. */
async function halfStatedThrough(table: Table, { ref, round, sealedFinal, statedThrough }: Head): Promise<string> {
  if (statedThrough === undefined) return '';
  if (sealedFinal) return lineRange(round - 1, 0, END_OF_TIME).to;
  const oldest: IteratorResult<Item> = await queryAll(table, {
    ...openPeriods(ref, round, END_OF_TIME),
    limit: 1,
  }).next();
  return oldest.done ? '' : lineRange(round, 0, (oldest.value as OpenPeriod).end).to;
}

function startAccount({ setAside }: Head, accountKey: string, begun: BegunAccount | undefined): AccountSums {
  return {
    accountKey,
    carried: BigInt(begun?.carried ?? 0),
    unpaid: 0n,
    unstated: new Map(begun?.unstated.map(([end, amount]) => [end, BigInt(amount)])),
    unreadable: begun?.unreadable || accountKey in setAside,
  };
}

type Reading = { readonly byPeriod: boolean | undefined; readonly halfStated: string };

function addRecord(sums: AccountSums, item: Item, head: Head, { byPeriod, halfStated }: Reading): void {
  const { round, sealedFinal, statedThrough = '' } = head;
  const sum = readAmount(item, sums.accountKey);
  sums.unreadable ||= sum === 'unreadable';
  if (sum === 'unreadable') return;
  sums.account = sum.account;
  if (isBalance(item)) sums.carried += sum.amount;
  else if (item.sk === PAYOUT_SK) sums.unpaid += sum.amount;
  else if (item.sk > halfStated || sums.accountKey > statedThrough) {
    const sealedAt = roundOf(item.sk) < round ? sealedFinal?.period.end : undefined;
    const end = byPeriod ? (sealedAt ?? periodEndOfLine(item)) : 0;
    sums.unstated.set(end, (sums.unstated.get(end) ?? 0n) + sum.amount);
  }
}

export interface AccountsRead {
  readonly accounts: readonly AccountSums[];
  readonly rest?: AccountPosition;
  /** Its statements have fewer or more unpaid payouts than the head counts. */
  readonly miscounted?: boolean;
}

/**
 * Sums a ledger account by account, and can stop and resume anywhere. It reads no snapshot: the sums are exact if the
 * head is still the same afterwards, since whatever moves money between records saves it.
 */
export async function readAccounts(table: Table, head: Head, scan: AccountScan): Promise<AccountsRead> {
  if (!head.wrappedKey || !takesEntries(head)) return { accounts: [] };
  const begun = scan.from?.begun?.version === head.version ? scan.from.begun : undefined;
  const from = scan.from && { accountKey: scan.from.accountKey, begun };
  const [lines, unpaid, halfStated] = await Promise.all([
    lineStreams(table, head, from),
    scan.withUnpaid ? unpaidPayouts(table, head) : [],
    halfStatedThrough(table, head),
  ]);
  if (scan.withUnpaid && unpaid.length !== head.unresolvedPayouts) return { accounts: [], miscounted: true };
  const hasStatements = head.settledThrough > 0 || head.statedThrough !== undefined;
  const balances = hasStatements ? [streamOf(table, head, BALANCES, from, LINES_IN_MEMORY)] : [];

  const accounts: AccountSums[] = [];
  const doneThrough = from ? `${from.accountKey} ${begun?.sk ?? ''}` : '';
  let [records, lastSk] = [0, ''];
  for await (const { rank, accountKey, item } of merged([...balances, ...lines, sorted(unpaid)])) {
    if (rank <= doneThrough) continue;
    let sums = accounts.at(-1);
    const isNew = sums?.accountKey !== accountKey;
    // An account's payouts share a rank, so they are not split.
    if (sums && (isNew || item.sk !== PAYOUT_SK) && scan.mustStop(records, accounts.length)) {
      if (isNew) return { accounts, rest: { accountKey } };
      const unstated = [...sums.unstated].map(([end, amount]) => [end, String(amount)] as const);
      const sofar = {
        version: head.version,
        sk: lastSk,
        carried: String(sums.carried),
        unstated,
        unreadable: sums.unreadable,
      };
      return { accounts: accounts.slice(0, -1), rest: { accountKey, begun: sofar } };
    }
    if (!sums || isNew) {
      sums = startAccount(head, accountKey, accountKey === from?.accountKey ? begun : undefined);
      accounts.push(sums);
    }
    addRecord(sums, item, head, { byPeriod: scan.byPeriod, halfStated });
    [records, lastSk] = [records + 1, item.sk];
  }
  return { accounts };
}

export function unstatedOf({ unstated }: AccountSums, after = -1): bigint {
  return [...unstated].reduce((total, [end, amount]) => (end > after ? total + amount : total), 0n);
}
