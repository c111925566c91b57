import type { TenantNames } from '../core/ports.js';
import type { Runtime } from '../core/runtime.js';
import { optimistically } from '../table/optimistic.js';
import { ABSENT, type Table } from '../table/table.js';
import { protectedHashesOf } from '../tenants/protection.js';
import { versionOf } from './content.js';
import type { CatalogDocument } from './document.js';
import { CATALOG_FORMAT, type HeadRecord, headKey, type PartRecord, partKey } from './records.js';
import { canonicalContent, protectedDigests } from './resolve.js';

/** 320 KB in base64, against DynamoDB's 400 KB. Part of the format: writers of one version must cut it alike. */
const PART_BYTES = 240_000;

/**
 * Stores a version and returns it. Any number of callers may do so at once, or again after a crash.
 * `digests` stand for further protected ids. All are stored as keyed hashes.
 */
export async function storeCatalog(
  deps: { readonly table: Table; readonly names: TenantNames } & Runtime,
  document: CatalogDocument,
  digests: readonly string[] = [],
): Promise<string> {
  const hashes = await protectedHashesOf(deps.names, [...digests, ...protectedDigests(document)]);
  const content = canonicalContent(document, hashes);
  const version = versionOf(content);
  const bytes = Buffer.from(content);
  const parts = Array.from(
    { length: Math.ceil(bytes.length / PART_BYTES) },
    (_, part): PartRecord => ({
      ...partKey(version, part),
      format: CATALOG_FORMAT,
      bytes: bytes.toString('base64', part * PART_BYTES, (part + 1) * PART_BYTES),
    }),
  );
  const head: HeadRecord = { ...headKey(version), format: CATALOG_FORMAT, parts: parts.length };

  for (const record of [...parts, head]) {
    await optimistically(deps, async () => ({
      writes: (await deps.table.get(record)) ? [] : [{ put: record, if: ABSENT }],
      result: undefined,
    }));
  }
  deps.log.info('catalog.stored', { catalogVersion: version });
  return version;
}
