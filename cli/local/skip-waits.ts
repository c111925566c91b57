import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { CatalogDocument } from '../../lib/catalog/document.js';

/** Writes a copy into `folder`, so that a grace period of zero never gets into the file that is deployed to AWS. */
export function copyWithoutWaits(catalog: CatalogDocument, folder: string): string {
  const file = join(folder, 'closeout.json');
  const policy = { ...catalog.policy, gracePeriod: '0s', freezeWait: '0s', quietPeriod: '0s' };
  writeFileSync(file, JSON.stringify({ ...catalog, policy }));
  return file;
}
