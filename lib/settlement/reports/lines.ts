import type { TenantRef } from '../../core/ports.js';
import { type Item, queryAll, type Table } from '../../table/table.js';
import { ledgerPartition, periodPrefixOf, type Range } from '../records.js';

/** The start of the sort keys of each period that has lines in the range, oldest first. */
export async function periodPrefixes(table: Table, ref: TenantRef, { from, to }: Range): Promise<string[]> {
  if (to === `${from}~`) return [from];
  const prefixes: string[] = [];
  for (let start = from; start < to; ) {
    const first: IteratorResult<Item> = await queryAll(table, {
      partition: ledgerPartition(ref),
      sort: { from: start, to },
      limit: 1,
    }).next();
    if (first.done) break;
    prefixes.push(periodPrefixOf(first.value));
    start = `${prefixes.at(-1)}~`;
  }
  return prefixes;
}
