import { createHash, createHmac } from 'node:crypto';
import type { TenantNames } from '../core/ports.js';
import type { Folding } from './spellings.js';

export interface Protection extends Folding {
  /** Raw ids, in a catalog that has just been read from its file, or that format 1 stored. */
  readonly protectedTenants: readonly string[];
  /** What a stored catalog holds in their place. */
  readonly protectedHashes?: readonly string[];
}

/** The colon is in no tenant id. */
const DIGEST_PREFIX = 'sha256:';

function compared(id: string, { foldsIds }: Folding): string {
  return foldsIds ? id.toLowerCase() : id;
}

/** Stands for a protected id from synth, which has no key, until the catalog is stored. */
export function digestOfId(id: string, folding: Folding): string {
  return DIGEST_PREFIX + createHash('sha256').update(compared(id, folding)).digest('hex');
}

export function isDigest(text: string): boolean {
  return text.startsWith(DIGEST_PREFIX);
}

/** The key comes from the reference key, so a process asks KMS once for any number of ids. */
async function keyedHash(names: TenantNames): Promise<(digest: string) => string> {
  const key = await names.refOf('key:protected-tenants');
  return (digest) => createHmac('sha256', key).update(digest).digest('hex');
}

export async function protectedHashesOf(names: TenantNames, digests: readonly string[]): Promise<string[] | undefined> {
  return digests.length > 0 ? [...new Set(digests)].map(await keyedHash(names)).sort() : undefined;
}

export async function isProtected(names: TenantNames, policy: Protection, id: string): Promise<boolean> {
  const { protectedTenants, protectedHashes } = policy;
  if (!protectedHashes) return protectedTenants.some((each) => compared(each, policy) === compared(id, policy));
  return protectedHashes.includes((await keyedHash(names))(digestOfId(id, policy)));
}
