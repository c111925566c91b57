import type { Drift, StoreContext } from '../store.js';
import type { Bucket } from './bucket.js';
import { type Copy, copiesOf, type S3Config } from './kind.js';
import type { Selection } from './selection.js';

type Context = StoreContext<S3Config>;

function copiesIn(bucket: string, { peers }: Context): Copy[] {
  return Object.values(peers)
    .flatMap(copiesOf)
    .filter((copy) => copy.bucket === bucket);
}

/** Whether `outer` finds every key that `inner` does. */
function covers(outer: Copy, inner: Copy): boolean {
  if (outer.match === 'prefix') return inner.template.startsWith(outer.template);
  return inner.match === 'exact' && inner.template === outer.template;
}

/** Buckets that the tenant's keys are replicated to, and that no resource covers. */
export async function unnamedReplicas(
  bucket: Bucket,
  { copy, start, claims }: Selection,
  context: Context,
  signal: AbortSignal,
): Promise<Drift[]> {
  const isOneKey = copy.match === 'exact' && !claims.isLinked;
  const destinations = (await bucket.replicationRules(signal))
    .filter(({ prefix }) => start.startsWith(prefix) || (!isOneKey && prefix.startsWith(start)))
    .map(({ destination }) => destination)
    // S3 replicates an object under the same key.
    .filter((name) => !copiesIn(name, context).some((named) => covers(named, copy)));
  return [...new Set(destinations)].map((name) => ({
    match: `s3:${name}`,
    why: `${copy.bucket} replicates to ${name}, where no resource covers ${copy.template}. Add that bucket to replicas.`,
  }));
}
