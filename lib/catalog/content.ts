import { createHash } from 'node:crypto';
import { Fault } from '../core/errors.js';
import type { Catalog, Target } from './catalog.js';
import type { Content, Stage } from './format.js';
import { withLiteralText } from './literal-text.js';
import { type Format1Content, fromFormat1 } from './migrate.js';

export function versionOf(canonicalContent: string): string {
  return createHash('sha256').update(canonicalContent).digest('hex');
}

function targetsOf(stages: readonly Stage[], resources: Catalog['resources']): Target[] {
  const targets: Target[] = [];
  const upstreamOf = new Map<string, ReadonlySet<string>>();
  for (const stage of stages) {
    const { resource, places, identities, formerIdentities, generational, usesTenantId, after, ratePerSecond } = stage;
    const upstream = new Set<string>();
    // The latest comes first, since it often brings all the others with it.
    for (const name of [...after].sort((a, b) => (upstreamOf.get(b)?.size ?? 0) - (upstreamOf.get(a)?.size ?? 0))) {
      if (!upstream.has(name)) for (const each of [name, ...(upstreamOf.get(name) ?? [])]) upstream.add(each);
    }
    upstreamOf.set(resource, upstream);
    const config = resources[resource] as Target['config'];
    const earlier = targets.filter((target) => upstream.has(target.resource));
    const derived = Boolean(config.derivedFrom?.length) || earlier.some(({ phase }) => phase === 'derived');
    const ids = earlier.map(({ id }) => id);
    for (const [position, place] of places.entries()) {
      const isOriginal = place.replica === undefined;
      const id = isOriginal ? resource : `${resource}@${place.replica}`;
      targets.push({
        id,
        resource,
        config,
        place,
        phase: derived ? 'derived' : 'primary',
        waitsFor: isOriginal ? ids : [...ids, resource],
        ratePerSecond,
        identity: identities[position] as string,
        generational,
        usesTenantId,
        store: stage.store ?? id,
        ...(stage.anonymises && { anonymises: true }),
        ...(stage.opaque && { opaque: true }),
        ...(stage.signIn && { signIn: true }),
        ...(formerIdentities && { formerIdentity: formerIdentities[position] }),
      });
    }
  }
  // No primary target waits for a derived one, so this keeps each after all that it waits for.
  return targets.sort((a, b) => Number(a.phase === 'derived') - Number(b.phase === 'derived'));
}

export function catalogOf(canonicalContent: string): Catalog {
  const stored = JSON.parse(canonicalContent) as Content | Format1Content;
  const content = stored.format === undefined ? fromFormat1(stored) : stored;
  const { format, templateSyntax, stages, links, placeLists, ...rest } = content;
  if (format !== 2) throw new Fault('refused', `A stored catalog has format ${format}; this release reads up to 2.`);
  const resources = templateSyntax ? rest.resources : withLiteralText(rest.resources);
  return {
    version: versionOf(canonicalContent),
    ...rest,
    resources,
    targets: targetsOf(stages, resources),
    links: links.map(({ placeList, ...link }) => ({ ...link, dependsOn: placeLists[placeList] ?? [] })),
  };
}
