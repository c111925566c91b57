import { isoTime } from '../../core/clock.js';
import { Refusal } from '../../core/errors.js';
import type { Cipher, TenantNames } from '../../core/ports.js';
import { readRecord } from '../../table/records.js';
import { accountKeyOf, keyedHash } from '../entries.js';
import { headKey, readHead } from '../head.js';
import { openLedgerKey } from '../payouts/payees.js';
import type { Period } from '../periods.js';
import { isExpired, type Line, ledgerPartition, type Payee, type Statement, statementKey } from '../records.js';
import { periodPrefixes } from './lines.js';
import type { StatementDeps } from './statements.js';

export type StatementName = Payee & { readonly currency: string; readonly period: Period };

export type LineView = Pick<Line, 'kind' | 'amount' | 'reverses'> & {
  readonly entryId?: string;
  readonly effectiveAt: string;
};

const PAGE = 1000;

function viewOf(cipher: Cipher, { kind, sealedEntryId, amount, effectiveAt, reverses }: Line): LineView {
  const entryId = sealedEntryId && (cipher.open(sealedEntryId) as string);
  return { kind, entryId, amount, effectiveAt: isoTime(effectiveAt), reverses };
}

/** One page of the lines whose sum is a statement's `net`. `after` and `next` are sort keys. */
export async function statementEntries(
  { table, vault, names, clock }: StatementDeps & { readonly names: TenantNames },
  name: StatementName,
  after = '',
): Promise<{ entries: LineView[]; next?: string }> {
  const [ref, hash] = await Promise.all([names.refOf(name.tenantId), keyedHash(names)]);
  const head = readHead(ref, await table.get(headKey(ref)));
  const accountKey = accountKeyOf(hash, name);
  const keys = Array.from({ length: head.round + 1 }, (_, round) =>
    statementKey(ref, round, name.period.end, accountKey),
  );
  const statement = (await table.getMany(keys))
    .flatMap((item) => readRecord<Statement>(item, 1) ?? [])
    .find((each) => each.period.start === name.period.start && !isExpired(each, clock.now()));
  if (!statement) {
    throw new Refusal('not-found', 'no-such-statement', 'That account has no statement for exactly that period.');
  }

  const cipher = await openLedgerKey(vault, head);
  const entries: LineView[] = [];
  for (const prefix of await periodPrefixes(table, ref, statement.lines)) {
    const first = `${prefix}${accountKey}#`;
    const sort = { from: first > after ? first : `${after}#`, to: `${first}~` };
    if (sort.from > sort.to) continue;
    const { items, next } = await table.query({ partition: ledgerPartition(ref), sort, limit: PAGE - entries.length });
    entries.push(...items.map((item) => viewOf(cipher, readRecord<Line>(item, 1))));
    const last = next?.sk ?? (entries.length >= PAGE ? items.at(-1)?.sk : undefined);
    if (last) return { entries, next: last };
  }
  return { entries };
}
