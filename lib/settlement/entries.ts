import { createHmac } from 'node:crypto';
import { type FieldProblem, Refusal } from '../core/errors.js';
import { inParallel } from '../core/in-parallel.js';
import type { Json } from '../core/json.js';
import type { TenantNames, TenantRef } from '../core/ports.js';

export interface Entry {
  readonly entryId: string;
  readonly tenantId: string;
  readonly account: string;
  readonly currency: string;
  /** Minor units. Positive is owed to the tenant. */
  readonly amount: bigint;
  /** Epoch milliseconds, not before 1970. */
  readonly effectiveAt: number;
}

/** An entry with the hashes that stand for it in the table. */
export interface HashedEntry extends Entry {
  /** Its position in the request. */
  readonly index: number;
  readonly ref: TenantRef;
  readonly entryHash: string;
  readonly fingerprint: string;
  readonly accountKey: string;
}

export const MAX_ENTRIES = 100;
export const KMS_CONCURRENCY = 16;

// No tenant id can start with #. Its reference is never stored, so it serves as a secret that costs one KMS call.
const HASH_KEY_NAME = '#ledger';

export function refusalOf(code: string, fields: readonly FieldProblem[]): Refusal {
  const detail = fields.map(({ field, message }) => `${field}: ${message}`).join('; ');
  return new Refusal('conflict', code, `${detail}. Nothing was booked.`, fields);
}

/** Keyed, because entry ids and account names are easy to guess, and often hold the tenant's id. */
export async function keyedHash(names: TenantNames): Promise<(...parts: Json[]) => string> {
  const key = await names.refOf(HASH_KEY_NAME);
  return (...parts) => createHmac('sha256', key).update(JSON.stringify(parts)).digest('hex');
}

export function accountKeyOf(
  hash: (...parts: Json[]) => string,
  { tenantId, account, currency }: Pick<Entry, 'tenantId' | 'account' | 'currency'>,
): string {
  return hash('account', tenantId, account, currency).slice(0, 32);
}

export async function hashEntries(names: TenantNames, entries: readonly Entry[]): Promise<HashedEntry[]> {
  const refs = new Map<string, Promise<TenantRef>>();
  const refOf = (tenantId: string): Promise<TenantRef> => {
    const ref = refs.get(tenantId) ?? names.refOf(tenantId);
    refs.set(tenantId, ref);
    return ref;
  };
  const hash = await keyedHash(names);
  const name = async ([index, entry]: [number, Entry]): Promise<HashedEntry> => {
    const { entryId, tenantId, account, currency, amount, effectiveAt } = entry;
    return {
      ...entry,
      index,
      ref: await refOf(tenantId),
      entryHash: hash('entry', entryId),
      fingerprint: hash('content', entryId, tenantId, account, currency, String(amount), effectiveAt),
      accountKey: accountKeyOf(hash, entry),
    };
  };
  return inParallel([...entries.entries()], KMS_CONCURRENCY, name);
}

/** The first of each id. Refuses a request that gives one id two contents. */
export function deduplicate(entries: readonly HashedEntry[]): HashedEntry[] {
  const firsts = new Map<string, HashedEntry>();
  const problems: FieldProblem[] = [];
  for (const entry of entries) {
    const first = firsts.get(entry.entryHash) ?? entry;
    firsts.set(entry.entryHash, first);
    if (first.fingerprint === entry.fingerprint) continue;
    const message = `is also the id of entries[${first.index}], which has other content`;
    problems.push({ field: `entries[${entry.index}].entryId`, message });
  }
  if (problems.length > 0) throw refusalOf('entry-conflict', problems);
  return [...firsts.values()];
}
