import { render } from '../shared/template.js';
import type { Drift, StoreContext } from '../store.js';
import type { Bucket } from './bucket.js';
import { type Copy, copiesOf, isSilo, type S3Config } from './copies.js';
import type { Selection } from './selection.js';

type Context = StoreContext<S3Config>;

function copiesIn(bucket: string, { peers, subject }: Context): Copy[] {
  return Object.values(peers)
    .flatMap(copiesOf)
    .filter((copy) => render(copy.bucket, subject) === bucket);
}

/** Whether `outer` finds every key that `inner` does. */
function covers(outer: Copy, inner: Copy): boolean {
  if (outer.match === 'prefix') return inner.template.startsWith(outer.template);
  return inner.match === 'exact' && inner.template === outer.template;
}

/** Buckets that the tenant's keys are replicated to, and that no resource covers. */
export async function unnamedReplicas(
  bucket: Bucket,
  { copy, layout: { start, isOneKey } }: Selection,
  context: Context,
  signal: AbortSignal,
): Promise<Drift[]> {
  const destinations = (await bucket.replicationRules(signal))
    .filter(({ prefix }) => start.startsWith(prefix) || (!isOneKey && prefix.startsWith(start)))
    .map(({ destination }) => destination)
    // S3 replicates an object under the same key. Only the catalog knows which keys of a pooled replica are a silo's.
    .filter((name) => !copiesIn(name, context).some((named) => covers(named, copy) || (isSilo(copy) && named.replica)));
  return [...new Set(destinations)].map((name) => ({
    match: `s3:${name}`,
    why: `${copy.bucket} replicates to ${name}, where no resource covers ${copy.template || "the tenant's objects"}. Add that bucket to replicas.`,
  }));
}
