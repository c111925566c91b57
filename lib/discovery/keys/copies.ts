import { DECLARED, type Sighting } from '../../backups/exception.js';
import { seeBackups } from '../../backups/see.js';
import type { CatalogDocument } from '../../catalog/document.js';
import { clientTimeouts } from '../../core/aws-clients.js';
import { toFault } from '../../core/classify.js';
import { systemClock } from '../../core/clock.js';
import { DAY } from '../../core/duration.js';
import type { CommonConfig, Place } from '../../stores/kind.js';
import { kindOf } from '../../stores/kinds.js';
import type { Advice, Question } from '../draft.js';
import { flow } from '../yaml.js';
import type { Placement } from './placement.js';
import type { Resources } from './resources.js';
import type { Reach } from './store.js';

/** Streams, point-in-time recovery and other backups of a store, which only a person can approve. */
export async function askAboutCopies(
  { store, rules }: Placement,
  { configs, names }: Resources,
  { credentials, home, signal }: Reach,
  { exceptions = {} }: Pick<CatalogDocument, 'exceptions'> = {},
): Promise<{ open: Question[]; advice: Advice[] }> {
  const resources = [...new Set(rules.map(({ resource }) => resource))];
  const config = configs[resources[0] ?? ''] as CommonConfig | undefined;
  if (!config) return { open: [], advice: [] };
  const { kinds, of, unlisted } = kindOf(config).backups(config, kindOf(config).places(config)[0] as Place);
  const at = { ...home, region: config.region ?? home.region };
  const original = of?.type === 'table' || of?.type === 'bucket' ? { ...of, ...at } : undefined;
  const coveringAll = Object.entries(exceptions).filter(([, { covers }]) =>
    resources.every((each) => covers.includes(each)),
  );
  const sightings = await seeBackups(
    {
      ...{ kinds: original ? kinds : [], at, unlisted, clock: systemClock, selfHosted: [] },
      exceptions: Object.fromEntries(coveringAll),
      location: async () => original ?? { host: '' },
      site: ({ region = at.region }) => ({ ...clientTimeouts(), region, credentials }),
      discardSessions() {},
    },
    signal,
    // A draft is still worth having, and doctor looks again.
  ).catch((error: unknown): Sighting[] => [
    { kind: DECLARED, unverifiable: `Could not look for backups: ${toFault(error).message}.` },
  ]);

  const open = new Map<string, Question>();
  for (const sighting of sightings) {
    const { kind, exception } = sighting;
    if ('unverifiable' in sighting || exception || open.has(kind)) continue;
    const { what, keptForMs } = sighting;
    const retention = typeof keptForMs === 'number' ? `${Math.ceil(keptForMs / DAY)}d` : null;
    const keys = { kind, covers: resources, retention, approvedBy: null, inaccessibleBecause: null };
    open.set(kind, {
      match: `${kind}:${resources[0]}`,
      why: `No tenant can be erased from ${what}. Approve that under exceptions, or turn it off.`,
      answer: `${names.take(`${store.label}-${kind.replace('dynamodb-', '')}`)}: ${flow(keys)}`,
    });
  }
  const unseen = sightings.flatMap((each) =>
    'unverifiable' in each ? each.unverifiable.replace(/ Let the.*/, '') : [],
  );
  return { open: [...open.values()], advice: [{ title: `About ${store.store}:`, statements: unseen }] };
}
