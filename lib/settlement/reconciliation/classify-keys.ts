import type { TenantRef } from '../../core/ports.js';
import type { Key, Table } from '../../table/table.js';
import { headKey, isHeadKey } from '../head.js';
import { ledgerPartition, payoutKey, refOfLedger } from '../records.js';
import { orphanedPayouts } from './payouts.js';
import type { Difference } from './report.js';

export interface ClassifiedKeys {
  readonly ledgers: readonly TenantRef[];
  /** Records that no ledger's check would reach. */
  readonly orphans: readonly Difference[];
}

export async function classifyKeys(table: Table, keys: readonly Key[], now: number): Promise<ClassifiedKeys> {
  const inLedgers = keys.filter(({ pk }) => pk.startsWith(ledgerPartition('')));
  const ledgers = inLedgers.filter(isHeadKey).map(refOfLedger);
  const others = [...new Set(inLedgers.map(refOfLedger))].filter((ref) => !ledgers.includes(ref));
  const heads = await table.getMany(others.map(headKey));
  const headless = others
    .filter((_, index) => !heads[index])
    .map((tenantRef): Difference => ({ kind: 'unreadable', tenantRef, record: headKey(tenantRef).sk }));

  const anyPayout = payoutKey('');
  const payouts = keys.filter(({ pk, sk }) => pk.startsWith(anyPayout.pk) && sk === anyPayout.sk);
  return { ledgers, orphans: [...headless, ...(await orphanedPayouts(table, payouts, now))] };
}
