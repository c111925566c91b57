import type { Catalog, LinkUse } from '../../../catalog/catalog.js';
import { Fault } from '../../../core/errors.js';
import { ID_RULES } from '../../../core/tenant-id.js';
import type { LinkedValues, Values } from '../../../stores/links.js';
import type { LinkState } from '../../../tasks/evidence.js';
import type { Entry, Run } from '../../../tasks/values/pages.js';
import { type RunReader, textOf } from '../../../tasks/values/reader.js';
import { runsOf } from '../../model/links.js';

const ID = new RegExp(`^${ID_RULES.text.pattern}$`);

export function isSafeInPrefix(value: string): boolean {
  return ID.test(value);
}

/** The note on a value that was found through another link's value. */
export function viaNote(link: string, via: string): string {
  return `${link} ${via}`;
}

type Choose = (values: readonly string[], signal: AbortSignal) => Promise<readonly string[]>;

function narrowed(all: Values, choose: Choose): Values {
  return {
    ...all,
    async page(after, limit, signal) {
      const { values, next } = await all.page(after, limit, signal);
      return { values: await choose(values, signal), next };
    },
    has: async (values, signal) => new Set(await choose([...(await all.has(values, signal))], signal)),
  };
}

/** A job's values as drivers read them. `state` is asked for at each call, because collecting changes it. */
export class JobValues implements LinkedValues {
  private readonly uses: ReadonlyMap<string, LinkUse>;
  private readonly reader: RunReader;
  private readonly state: () => LinkState;
  /**
   * The notes on the page that was read last. Each shows that a value is in another list, which spares a search of
   * that whole list for every page of this one.
   */
  private notes = new Set<string>();

  constructor({ linkUses }: Pick<Catalog, 'linkUses'>, reader: RunReader, state: () => LinkState) {
    this.uses = new Map(linkUses.map((use) => [`${use.resource} ${use.way}`, use]));
    this.reader = reader;
    this.state = state;
    reader.expect(() => runsOf(state()));
  }

  found(resource: string, way: number): Values {
    const { link } = this.useOf(resource, way);
    const all = (): Values => this.of(this.state().found[link] ?? []);
    return {
      page: (after, limit, signal) => all().page(after, limit, signal),
      cuts: (range, signal) => this.reader.cuts(this.state().found[link] ?? [], range, signal),
      has: async (values, signal) => {
        const noted = (value: string): boolean => this.notes.size > 0 && this.notes.has(viaNote(link, value));
        const known = values.filter(noted);
        const unknown = values.filter((value) => !noted(value));
        return new Set([...known, ...(await all().has(unknown, signal))]);
      },
    };
  }

  own(resource: string, way: number): Values {
    // safeguard: prefix-values
    const safe = this.useOf(resource, way).match === 'prefix' ? isSafeInPrefix : undefined;
    const unshared = this.unshared(resource, way);
    return safe ? narrowed(unshared, async (values) => values.filter(safe)) : unshared;
  }

  /** Those that are unsafe in a prefix too. */
  unshared(resource: string, way: number): Values {
    return this.bySharing(resource, way, false);
  }

  /** For counting what stays: the shared values stand in for the tenant's own. Never for an eraser. */
  sharedAsOwn(): LinkedValues {
    const own = (resource: string, way: number): Values => {
      const shared = this.bySharing(resource, way, true);
      const inPrefix = this.useOf(resource, way).match === 'prefix';
      return inPrefix ? narrowed(shared, async (values) => values.filter(isSafeInPrefix)) : shared;
    };
    return { found: (resource, way) => this.found(resource, way), own };
  }

  of(runs: readonly Run[]): Values {
    return {
      page: async (after, limit, signal) => {
        const read: (readonly Entry[])[] = [];
        // One more than was asked for shows whether this is the last page.
        for (let count = 0, from = after; count <= limit; ) {
          const entries = await this.reader.next(runs, from, signal);
          if (entries.length === 0) break;
          read.push(entries);
          count += entries.length;
          from = textOf(entries.at(-1) as Entry);
        }
        const all = read.flat();
        const entries = all.slice(0, limit);
        const notes = entries.flatMap((entry) => (typeof entry === 'string' ? [] : entry[1]));
        if (notes.length > 0) this.notes = new Set(notes);
        const values = entries.map(textOf);
        return { values, next: all.length > limit ? values.at(-1) : undefined };
      },
      has: (values, signal) => this.reader.has(runs, values, signal),
    };
  }

  private bySharing(resource: string, way: number, wanted: boolean): Values {
    const { place = '' } = this.useOf(resource, way);
    return narrowed(this.found(resource, way), async (values, signal) => {
      const shared = await this.reader.has(this.state().shared[place] ?? [], values, signal);
      return values.filter((value) => shared.has(value) === wanted);
    });
  }

  private useOf(resource: string, way: number): LinkUse {
    const use = this.uses.get(`${resource} ${way}`);
    if (!use) throw new Fault('unexpected', `The catalog gives ${resource} no link at way ${way}.`);
    return use;
  }
}
