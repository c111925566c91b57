import { inBatches } from '../../lib/core/batches.js';
import { MAX_ENTRIES } from '../../lib/settlement/entries.js';
import { foldedId, SIMILAR } from '../../lib/settlement/similar.js';
import type { FileEntry } from './entry-list.js';
import { Problems, quoted } from './parsing.js';
import { type SendDeps, withRetries } from './send.js';

export interface Preview {
  readonly tenants: readonly string[];
  /** The tenants that have no ledger yet. Unknown without an API. */
  readonly opens?: readonly string[];
  /** The first line of each tenant that needs `allowSimilarTenant`. */
  readonly similar: Problems;
}

/** Which ledgers the entries would open. Without an API, near twins are sought only within the file. */
export async function previewLedgers(deps: SendDeps | undefined, entries: Iterable<FileEntry>): Promise<Preview> {
  const firstLines = new Map<string, number>();
  for (const { line, entry } of entries) if (!firstLines.has(entry.tenantId)) firstLines.set(entry.tenantId, line);
  const tenants = [...firstLines.keys()];

  const opens: string[] = [];
  const twins = new Set<string>();
  for (const tenantIds of inBatches(tenants, MAX_ENTRIES)) {
    const reply =
      deps && (await withRetries(deps, () => deps.api.post('/v1/ledger/preview', { tenantIds }, deps.signal)));
    opens.push(...(reply?.opens ?? tenantIds));
    for (const id of reply?.similar ?? []) twins.add(id);
  }
  const spellings = new Map<string, number>();
  for (const name of tenants.map(foldedId)) spellings.set(name, (spellings.get(name) ?? 0) + 1);

  const similar = new Problems();
  for (const id of opens.filter((each) => twins.has(each) || spellings.get(foldedId(each)) !== 1)) {
    const message = `tenantId ${quoted(id)} ${SIMILAR}. Fix it or, if it is another tenant, pass --allow-similar-tenant.`;
    similar.add({ line: firstLines.get(id) ?? 0, field: 'tenantId', message });
  }
  return { tenants, opens: deps && opens, similar };
}
