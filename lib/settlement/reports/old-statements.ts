import { inParallel } from '../../core/in-parallel.js';
import { queryAll, type Table } from '../../table/table.js';
import { ledgerKey, payoutsIn, refOfLedger, type Statement } from '../records.js';
import { readAmount } from '../totals.js';
import { periodPrefixes } from './lines.js';

export type NetParts = { readonly reversed: string; readonly writtenOff: string };

const CONCURRENCY = 16;

/** The ids of the payouts that have failed or come back, by account key. */
async function reversedPayouts(table: Table): Promise<Map<unknown, string[]>> {
  const ids = new Map<unknown, string[]>();
  for (const state of ['failed', 'returned'] as const) {
    for await (const { accountKey, payoutId } of queryAll(table, payoutsIn(state))) {
      ids.set(accountKey, [...(ids.get(accountKey) ?? []), String(payoutId)]);
    }
  }
  return ids;
}

/**
 * Gives statements their `reversed` and `writtenOff`, which 0.1.0 did not store. Those lines have keys that can be worked
 * out, so it need not read every entry.
 */
export function netPartsReader(table: Table): (statements: readonly Statement[]) => Promise<(Statement & NetParts)[]> {
  let reversedIds: ReturnType<typeof reversedPayouts> | undefined;
  const partsOf = async (statement: Statement): Promise<NetParts> => {
    const { reversed, writtenOff, accountKey, lines } = statement;
    if (reversed !== undefined && writtenOff !== undefined) return { reversed, writtenOff };
    const ref = refOfLedger(statement);
    reversedIds ??= reversedPayouts(table);
    const lineIds = ['write-off', ...((await reversedIds).get(accountKey) ?? [])];
    const prefixes = await periodPrefixes(table, ref, lines);
    const keys = prefixes.flatMap((prefix) => lineIds.map((id) => ledgerKey(ref, `${prefix}${accountKey}#${id}`)));
    const sums = (await table.getMany(keys)).flatMap((line) => (line ? readAmount(line, accountKey) : []));
    const total = (part: keyof NetParts): string =>
      String(sums.reduce((sofar, sum) => (sum === 'unreadable' ? sofar : sofar + sum[part]), 0n));
    return { reversed: total('reversed'), writtenOff: total('writtenOff') };
  };
  return (statements) => inParallel(statements, CONCURRENCY, async (each) => ({ ...each, ...(await partsOf(each)) }));
}
