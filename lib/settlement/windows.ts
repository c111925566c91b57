import { readRecord } from '../table/records.js';
import type { Item, Key, Write } from '../table/table.js';
import type { Head } from './head.js';
import {
  accountKeyOfLine,
  BALANCES,
  balanceKey,
  ledgerKey,
  ledgerPartition,
  periodPrefixOf,
  type Range,
} from './records.js';
import { HandoffRequested, type LedgerSession } from './session.js';
import { add, loadSum, readAmount, type StoredSum, type Sum, storeSum } from './totals.js';

/** This many sums fit in one item, even with the longest account names. */
const ACCOUNTS_PER_WINDOW = 128;
const LINES_BETWEEN_DEADLINE_CHECKS = 20;
/** About a page. Reading past fewer lines is cheaper than a new query. */
const SKIPS_BEFORE_SEEK = 2000;

/** The accounts whose keys are above `after`, up to and including `through`. Without that, they are all the rest. */
type Bounds = { readonly after: string; readonly through?: string };

export interface LineScan extends Bounds {
  /** Tells apart two scans that would otherwise share a checkpoint. */
  readonly purpose: string;
  /** A sum is exact only if these are sealed, for a query is no snapshot. */
  readonly lines: Range;
  /** Also lists the accounts that have a balance and no lines. */
  readonly everyBalance?: boolean;
  /** Goes into the head with a checkpoint. */
  readonly decided?: Partial<Head>;
  /** By default, the line's amount. A line is left out if this returns undefined. */
  readonly read?: (line: Item, accountKey: string) => Sum | undefined;
}

export interface Window {
  /** In order of their keys. */
  readonly accounts: readonly { readonly accountKey: string; readonly carry?: Sum; readonly net?: Sum }[];
  readonly isLast: boolean;
}

/** A window that is partly summed. It counts only while the head's `summing` names its scan. */
type Checkpoint = Key &
  Bounds & {
    readonly format: 1;
    /** The sort key after which lines are still to be read. */
    readonly cursor?: string;
    readonly sums: readonly (readonly [string, StoredSum])[];
  };

type Progress = { after: string; through?: string; cursor?: string; readonly sums: Map<string, Sum> };

const checkpointKey = ({ ref }: Head): Key => ledgerKey(ref, 'SUMS');
const nameOf = ({ purpose, lines, after }: LineScan): string => [purpose, lines.from, lines.to, after].join(' ');

/** For the commit that uses a scan's result. That commit must also clear the head's `summing`. */
export function dropCheckpoint(head: Head): Write[] {
  return head.summing === undefined ? [] : [{ delete: checkpointKey(head) }];
}

async function handOff(session: LedgerSession, scan: LineScan, progress: Progress): Promise<never> {
  const sums = [...progress.sums].map(([accountKey, sum]) => [accountKey, storeSum(sum)] as const);
  const checkpoint: Checkpoint = { ...checkpointKey(session.head), format: 1, ...progress, sums };
  await session.commit({ ...session.head, ...scan.decided, summing: nameOf(scan) }, [{ put: checkpoint }]);
  throw new HandoffRequested();
}

async function resume(session: LedgerSession, scan: LineScan): Promise<Progress> {
  const [item] = session.head.summing === nameOf(scan) ? await session.getMany([checkpointKey(session.head)]) : [];
  const saved = readRecord<Checkpoint>(item, 1);
  const sums = (saved?.sums ?? []).map(([accountKey, sum]) => [accountKey, loadSum(sum)] as const);
  const { after, through } = saved ?? scan;
  return { after, through, cursor: saved?.cursor, sums: new Map(sums) };
}

/** A full window leaves its highest account to the next one. */
function addToWindow(progress: Progress, accountKey: string, amount: Sum): void {
  const { sums } = progress;
  sums.set(accountKey, add(sums.get(accountKey), amount));
  if (sums.size <= ACCOUNTS_PER_WINDOW) return;
  const keys = [...sums.keys()].sort();
  sums.delete(keys.pop() ?? '');
  progress.through = keys.at(-1);
}

/** For a line outside the window, the sort key up to which every further line is outside it too. */
function skipTo(line: Key, accountKey: string, { after, through }: Bounds): string | undefined {
  if (accountKey > after && (through === undefined || accountKey <= through)) return undefined;
  const period = periodPrefixOf(line);
  return accountKey <= after ? `${period}${after}#~` : `${period}~`;
}

/** Returns false if it has moved the cursor ahead, and must be called again. */
async function readLines(session: LedgerSession, scan: LineScan, progress: Progress): Promise<boolean> {
  const { lines, read = readAmount } = scan;
  const cursor = progress.cursor ?? (progress.after ? `${lines.from}${progress.after}#~` : undefined);
  const after = cursor === undefined ? undefined : ledgerKey(session.ref, cursor);
  let [count, skipped] = [0, 0];
  for await (const line of session.items({ partition: ledgerPartition(session.ref), sort: lines, after })) {
    const accountKey = accountKeyOfLine(line);
    const ahead = skipTo(line, accountKey, progress);
    if (ahead === lines.to) break;
    const amount = ahead ? undefined : read(line, accountKey);
    if (amount) addToWindow(progress, accountKey, amount);
    progress.cursor = ahead ?? line.sk;
    skipped = ahead ? skipped + 1 : 0;
    if (++count % LINES_BETWEEN_DEADLINE_CHECKS === 0 && session.mustYield()) await handOff(session, scan, progress);
    if (skipped === SKIPS_BEFORE_SEEK) return false;
  }
  return true;
}

/** The window's balances. If they are too many, it narrows the window. */
async function readBalances(session: LedgerSession, scan: LineScan, progress: Progress): Promise<Map<string, Sum>> {
  const { ref } = session;
  const sort = { from: `${BALANCES}${progress.after}#`, to: `${BALANCES}${progress.through ?? '~'}` };
  const items = scan.everyBalance
    ? await session.take(ACCOUNTS_PER_WINDOW, { partition: ledgerPartition(ref), sort })
    : await session.getMany([...progress.sums.keys()].map((accountKey) => balanceKey(ref, accountKey)));
  const balances = new Map<string, Sum>();
  for (const item of items.filter((each) => each !== undefined)) {
    const accountKey = item.sk.slice(BALANCES.length);
    balances.set(accountKey, readAmount(item, accountKey));
  }
  if (scan.everyBalance && items.length === ACCOUNTS_PER_WINDOW) progress.through = [...balances.keys()].at(-1);
  return balances;
}

/**
 * Sums the lines by account, a window of accounts at a time, so memory is bounded. When the session's time is up it
 * stores a checkpoint and hands off, and the same scan goes on from there.
 */
export async function* sumWindows(session: LedgerSession, scan: LineScan): AsyncGenerator<Window> {
  let progress = await resume(session, scan);
  for (;;) {
    while (!(await readLines(session, scan, progress)));
    const balances = await readBalances(session, scan, progress);
    const { sums, through } = progress;
    const accounts = [...new Set([...sums.keys(), ...balances.keys()])]
      .filter((accountKey) => through === undefined || accountKey <= through)
      .sort()
      .map((accountKey) => ({ accountKey, carry: balances.get(accountKey), net: sums.get(accountKey) }));
    const isLast = through === undefined || through === scan.through;
    yield { accounts, isLast };
    if (isLast) return;
    progress = { after: through, through: scan.through, sums: new Map() };
    if (session.mustYield()) await handOff(session, scan, progress);
  }
}
