import type { JsonObject } from '../../../core/json.js';
import type { OpenSearchConfig } from '../kind.js';

/** A resource on the same cluster, with the same logins. */
export function resourceLike(
  { kind, url, secret, verifySecret, auth, domain }: OpenSearchConfig,
  keys: JsonObject,
): JsonObject {
  return { kind, url, secret, verifySecret, auth, domain, ...keys };
}
