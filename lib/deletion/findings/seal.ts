import type { Catalog } from '../../catalog/catalog.js';
import type { Fault } from '../../core/errors.js';
import type { Cipher } from '../../core/ports.js';
import { hasStoreNames, unmarked } from '../../core/store-names.js';
import { digestOf } from '../../evidence/audit.js';
import { type DriftFinding, detailsOf, type Evidence, type Results } from '../../tasks/evidence.js';
import { SealedFault, type Work } from '../../tasks/runner.js';
import type { Job } from '../model/job.js';
import { attested } from '../model/stage.js';
import { findingId, openBox, sealBox, type WholeFinding } from './box.js';
import { labelled, labelsIn, sealedName } from './labels.js';

interface Context {
  readonly cipher: Cipher;
  readonly catalog: Catalog;
  readonly job: Job;
}

function mapValues<Value>(
  record: Readonly<Record<string, Value>>,
  map: (value: Value, key: string) => Value,
): Record<string, Value> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]));
}

/** Takes every store's name out of one page's results. */
class Sealer {
  private readonly context: Context;
  private readonly added: Record<string, WholeFinding> = {};

  constructor(context: Context) {
    this.context = context;
  }

  results(before: Results, after: Results): Results {
    const { cipher } = this.context;
    const { links } = after;
    const unreadable =
      links?.unreadable &&
      mapValues(links.unreadable, (why) => this.text(why, 'The reason quotes names from the store.'));
    const results = {
      evidence: mapValues(after.evidence, (each, id) =>
        each === before.evidence[id] ? each : this.evidence(each, id),
      ),
      ...(links && { links: { ...links, unreadable } }),
    };
    if (Object.keys(this.added).length === 0) return { ...after, ...results };
    const needed = new Set(labelsIn(JSON.stringify(results)));
    const box = Object.entries({ ...openBox(cipher, before.sealed), ...this.added }).filter(([id]) => needed.has(id));
    return { ...after, ...results, sealed: sealBox(cipher, Object.fromEntries(box)) };
  }

  private evidence(evidence: Evidence, target: string): Evidence {
    const { lastFinding, unproven, searched, drift, backups } = evidence;
    const misspelt = searched && 'own' in searched && searched.misspelt;
    return {
      ...evidence,
      ...(lastFinding?.status === 'unverifiable' && {
        lastFinding: {
          ...lastFinding,
          why: this.text(lastFinding.why, `Something in the store keeps ${target} from being erased safely.`),
        },
      }),
      ...(typeof unproven === 'string' && { unproven: this.text(unproven, `${target} may be misspelt.`) }),
      ...(misspelt && {
        searched: {
          ...searched,
          misspelt: mapValues(misspelt, (why, name) => this.text(why, `${name} may be misspelt.`)),
        },
      }),
      ...(drift && { drift: drift.map((each) => this.drift(each, target)) }),
      ...(backups && {
        backups: backups.map((seen) =>
          'what' in seen
            ? { ...seen, what: this.text(seen.what, 'a backup') }
            : {
                ...seen,
                unverifiable: this.text(seen.unverifiable, `Could not look for backups of kind ${seen.kind}.`),
              },
        ),
      }),
    };
  }

  private text(text: string, summary: string): string {
    if (!hasStoreNames(text)) return text;
    const id = findingId(this.context.cipher, summary + text);
    this.added[id] = { summary, text: unmarked(text) };
    return labelled(summary, id);
  }

  private drift(finding: DriftFinding, target: string): DriftFinding {
    if (finding.sealed || finding.catalogNamesOnly) return finding;
    const { cipher, catalog, job } = this.context;
    const { match, why, uncatalogued, resource } = finding;
    const id = findingId(cipher, match);
    const what = uncatalogued
      ? 'a table or key shape that is not in the catalog'
      : 'data that the catalog does not cover';
    const summary = `The store of ${resource ?? target} has ${what}.`;
    this.added[id] = { summary, text: unmarked(why), name: match, ...detailsOf(finding) };
    const kind = catalog.targets.find((each) => each.id === target)?.config.kind ?? 'store';
    return {
      // A job from before findings were sealed may have attested the real name, and that must still hold.
      match: attested(job, 'drift', match) ? match : sealedName(kind, id),
      why: labelled(summary, id),
      uncatalogued,
      resource,
      sealed: true,
      listedAs: catalog.policy.ignoreDrift.some((entry) => entry.match === match) ? digestOf(match) : undefined,
    };
  }
}

/** The same work, whose results are safe to store. */
export function sealingFindings(work: Work, context: Context): Work {
  return {
    async page(from, signal, lowOnTime) {
      const next = await work.page(from, signal, lowOnTime);
      return next && { ...next, results: new Sealer(context).results(from.results, next.results) };
    },
    close: () => work.close(),
  };
}

/** The same fault, safe to store. */
export function sealFault(fault: Fault, cipher: Cipher): Fault {
  if (!hasStoreNames(fault.message)) return fault;
  const summary = 'The message quotes names from the store.';
  const id = findingId(cipher, fault.message);
  const sealed = sealBox(cipher, { [id]: { summary, text: unmarked(fault.message) } });
  return new SealedFault(fault, labelled(summary, id), sealed);
}
