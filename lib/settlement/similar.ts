import { Refusal } from '../core/errors.js';
import { inParallel } from '../core/in-parallel.js';
import type { TenantNames, TenantRef } from '../core/ports.js';
import { readRecord } from '../table/records.js';
import { ABSENT, type Table, type Write } from '../table/table.js';
import { usualCapitals } from '../tenants/spellings.js';
import { KMS_CONCURRENCY, keyedHash } from './entries.js';
import { headKey, readHead } from './head.js';
import { type LedgerName, ledgerNameKey } from './records.js';

type Deps = { readonly table: Table; readonly names: TenantNames };

export interface LedgerStatus {
  readonly tenantId: string;
  /** It has no ledger yet. */
  readonly opens: boolean;
  /** It has none, and its id is a near twin of a ledger's, or of another that was asked about. */
  readonly similar: boolean;
}

const trimmed = (tenantId: string): string => tenantId.replace(/[^A-Za-z0-9]+$/, '');

/** The same for ids that differ only by letter case, or by punctuation at the end. No id starts with any. */
export function foldedId(tenantId: string): string {
  return trimmed(tenantId).toLowerCase();
}

/** A ledger from before names were recorded has none until its next entry, so its likely spellings are tried. */
async function hasUnnamedTwin({ table, names }: Deps, tenantId: string): Promise<boolean> {
  const folded = foldedId(tenantId);
  const spellings = new Set([
    trimmed(tenantId),
    tenantId.toLowerCase(),
    folded,
    `${folded}.`,
    ...usualCapitals(folded),
  ]);
  spellings.delete(tenantId);
  const heads = await table.getMany((await Promise.all([...spellings].map((id) => names.refOf(id)))).map(headKey));
  return heads.some((head) => head?.wrappedKey !== undefined);
}

/** `claims` record the names that no ledger has yet. They fail if another request records one first. */
export async function checkLedgers(
  deps: Deps,
  tenants: ReadonlyMap<string, TenantRef>,
): Promise<{ statuses: LedgerStatus[]; claims: Write[] }> {
  const hash = await keyedHash(deps.names);
  const asked = [...tenants].map(([tenantId, ref]) => {
    return { tenantId, ref, key: ledgerNameKey(hash('ledger-name', foldedId(tenantId))) };
  });
  const nameKeys = [...new Map(asked.map(({ key }) => [key.pk, key])).values()];
  const items = await deps.table.getMany([...asked.map(({ ref }) => headKey(ref)), ...nameKeys]);
  const owners = new Map(
    nameKeys.map(({ pk }, index) => [pk, readRecord<LedgerName>(items[asked.length + index], 1)?.ref]),
  );

  const claims = new Map<string, Write>();
  const statuses = await inParallel([...asked.entries()], KMS_CONCURRENCY, async ([index, { tenantId, ref, key }]) => {
    const owner = owners.get(key.pk);
    if (!owner) claims.set(key.pk, { put: { ...key, format: 1, ref } satisfies LedgerName, if: ABSENT });
    const opens = !readHead(ref, items[index]).wrappedKey;
    if (!opens || owner) return { tenantId, opens, similar: opens && owner !== ref };
    const twinAsked = asked.some((other) => other.key.pk === key.pk && other.ref !== ref);
    return { tenantId, opens, similar: twinAsked || (await hasUnnamedTwin(deps, tenantId)) };
  });
  return { statuses, claims: [...claims.values()] };
}

export const SIMILAR =
  "would open a ledger whose id differs from another's only by letter case or by punctuation at its end";

export function similarRefusal(indexes: readonly number[]): Refusal {
  const fields = indexes.map((index) => ({ field: `entries[${index}].tenantId`, message: SIMILAR }));
  const detail = `${fields.map(({ field }) => field).join(', ')}: ${SIMILAR}. Fix the id or, if it is another tenant, send "allowSimilarTenant": true. Nothing was booked.`;
  return new Refusal('invalid', 'similar-tenant', detail, fields);
}
