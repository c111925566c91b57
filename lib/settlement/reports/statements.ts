import { isoTime } from '../../core/clock.js';
import { invalidField } from '../../core/errors.js';
import type { Cipher, TenantNames, Vault } from '../../core/ports.js';
import type { Runtime } from '../../core/runtime.js';
import { withBatchedGets } from '../../table/batched.js';
import { readRecord } from '../../table/records.js';
import type { Table } from '../../table/table.js';
import { type Head, headKey, readHead } from '../head.js';
import { openLedgerKey, payeeOf, providerReferenceOf } from '../payouts/payees.js';
import { isReversed } from '../payouts/states.js';
import { formatPeriod } from '../periods.js';
import {
  END_OF_TIME,
  isExpired,
  ledgerPartition,
  type Payee,
  type Payout,
  type PayoutState,
  payoutKey,
  STATEMENTS,
  type Statement,
  statementKey,
} from '../records.js';
import { type NetParts, netPartsReader } from './old-statements.js';
import { Allowance, FIRST_LEDGER, type PartReader, type ReportDeps, type WalkPosition, walkLedgers } from './walk.js';

export type StatementView = Pick<Statement, 'currency' | 'carryIn' | 'net' | 'payout' | 'carryOut' | 'payoutId'> &
  Partial<NetParts> & {
    readonly account: string;
    readonly period: string;
    readonly payoutState?: PayoutState;
    readonly providerReference?: string;
    /** When its payout was booked as owed again. */
    readonly reversedAt?: string;
    /** Only on a final statement. */
    readonly deletionJobId?: string;
  };

export type TenantStatementView = StatementView & Payee & { readonly generation: number };

/** Epoch milliseconds. A statement is in the range that holds the last instant of its period, so in only one. */
export type Dates = { readonly since?: number; readonly until?: number };

export type StatementDeps = Runtime & { readonly table: Table; readonly vault: Vault };

const PAGE = 100;

/** A place in a ledger's statements: the rest of a sort key, with dots for its separators. */
export const CURSOR = /^\d{8}\.\d{15}\.[0-9a-f]{32}$/;

function viewOf(cipher: Cipher, statement: Statement & NetParts, payout: Payout | undefined): TenantStatementView {
  const { generation, currency, carryIn, net, reversed, writtenOff, carryOut, payoutId, jobId } = statement;
  const { tenantId, account } = payeeOf(cipher, statement);
  return {
    ...{ tenantId, generation, account, currency, period: formatPeriod(statement.period), carryIn, net },
    ...(reversed !== '0' && { reversed }),
    ...(writtenOff !== '0' && { writtenOff }),
    ...{ payout: statement.payout, carryOut, payoutId },
    ...(payout && { payoutState: payout.state, providerReference: providerReferenceOf(cipher, payout) }),
    ...(payout && isReversed(payout) && { reversedAt: isoTime(payout.reportedAt ?? 0) }),
    deletionJobId: jobId,
  };
}

/** Each round's statements are in the order of their ends, so those of other dates are not read. */
async function pageOf(
  table: Table,
  { ref, round: lastRound }: Head,
  { since = 0, until = END_OF_TIME }: Dates,
  cursor = '',
): Promise<{ found: Statement[]; rest?: string }> {
  const after = `${STATEMENTS}${cursor.replaceAll('.', '#')}#`;
  const found: Statement[] = [];
  for (let round = 0; round <= lastRound; round++) {
    const first = statementKey(ref, round, Math.max(0, since + 1), '').sk;
    const sort = { from: first > after ? first : after, to: statementKey(ref, round, Math.max(0, until), '~').sk };
    if (sort.from > sort.to) continue;
    const { items, next } = await table.query({ partition: ledgerPartition(ref), sort, limit: PAGE });
    found.push(...items.map((item) => readRecord<Statement>(item, 1)));
    const last = next?.sk ?? (found.length >= PAGE ? found.at(-1)?.sk : undefined);
    if (last) return { found, rest: last.slice(STATEMENTS.length).replaceAll('#', '.') };
  }
  return { found };
}

function statementReader(
  { table, vault, clock }: StatementDeps,
  dates: Dates,
): PartReader<TenantStatementView, string> {
  const withNetParts = netPartsReader(table);
  return async (head, cursor) => {
    if (!head.wrappedKey) return { rows: [] };
    const { found, rest } = await pageOf(table, head, dates, cursor);
    const kept = found.filter((statement) => !isExpired(statement, clock.now()));
    if (kept.length === 0) return { rows: [], rest };
    const [cipher, statements, stored] = await Promise.all([
      openLedgerKey(vault, head),
      withNetParts(kept),
      table.getMany(kept.flatMap(({ payoutId }) => (payoutId ? payoutKey(payoutId) : []))),
    ]);
    const payouts = new Map(stored.map((item) => [item?.payoutId, readRecord<Payout>(item, 1)]));
    return {
      rows: statements.map((each) => viewOf(cipher, each, each.payoutId ? payouts.get(each.payoutId) : undefined)),
      rest,
    };
  };
}

/** One page of a generation's statements, oldest first. By default it is the tenant's current one. */
export async function searchStatements(
  deps: StatementDeps & { readonly names: TenantNames },
  tenantId: string,
  cursor?: string,
  generation?: number,
  dates: Dates = {},
): Promise<{ statements: StatementView[]; next?: string }> {
  const ref = await deps.names.refOf(tenantId);
  const head = readHead(ref, await deps.table.get(headKey(ref)));
  const wanted = generation ?? head.generation;
  if (wanted > head.generation) throw invalidField('generation', `the tenant is only in generation ${head.generation}`);
  const { rows, rest } = await statementReader({ ...deps, table: withBatchedGets(deps.table) }, dates)(head, cursor);
  const statements = rows.flatMap(({ tenantId: _, generation: own, ...view }) => (own === wanted ? view : []));
  return { statements, next: rest };
}

/** Every tenant's, of every generation, for as many ledgers as one request can read. */
export async function allStatements(
  given: ReportDeps,
  dates: Dates,
  start: WalkPosition<string> = FIRST_LEDGER,
): Promise<{ statements: TenantStatementView[]; next?: WalkPosition<string> }> {
  const deps = { ...given, table: withBatchedGets(given.table) };
  const read = statementReader(deps, dates);
  const { rows, next } = await walkLedgers(deps, { start, allowance: new Allowance(deps), read });
  return { statements: rows, next };
}
