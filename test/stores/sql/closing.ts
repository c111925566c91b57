import { linksOf } from '../../../lib/catalog/links.js';
import { linkableOf } from '../../../lib/catalog/resolve.js';
import { searchFor } from '../../../lib/deletion/actions/coverage/search.js';
import { coverage, NEVER, stored, subjectOf, valuesOf, withEraser, withInspector, withLinkReader } from '../harness.js';

export const AWS = { region: 'us-east-1' };

export async function allPages(page) {
  const values = [];
  let cursor;
  do {
    const answer = await page(cursor);
    values.push(...answer.values);
    cursor = stored(answer.next);
  } while (cursor);
  return values;
}

/** Calls the driver for all the resources of one database, as a job would, with the linked values in memory. */
export function closing(resources, tenantId = 'acme', { declared = [], ...more } = {}) {
  const names = Object.keys(resources);
  const { links, linkUses } = linksOf(new Map(names.map((name) => [name, linkableOf(resources[name])])));
  const found = new Map(links.map(({ id }) => [id, new Set()]));
  const shared = new Map(linkUses.map(({ place }) => [place, new Set()]));
  const listed = (which) => (resource, way) => {
    const { link, place } = linkUses.find((use) => use.resource === resource && use.way === way);
    return valuesOf([...found.get(link)].filter((value) => which === 'found' || !shared.get(place).has(value)));
  };
  const store = { config: resources[names[0]], aws: async () => AWS };
  const options = {
    ...{ name: names[0], members: names, peers: resources, links: { found: listed('found'), own: listed('own') } },
    isDeclared: (match) => declared.some((table) => match === `${store.config.kind}:public.${table}`),
    ...more,
  };
  const inspecting = (work) => withInspector(store, tenantId, work, options);

  async function untilSettled(sets, round) {
    const size = () => [...sets.values()].reduce((sum, set) => sum + set.size, 0);
    for (let before = -1; before < size(); ) {
      before = size();
      await round();
    }
  }

  async function collect(reader) {
    for (const { id, inputs, ...source } of links) {
      for (const [way, from] of inputs.entries()) {
        const request = { ...source, way, input: from ? valuesOf(found.get(from)) : undefined };
        for (const { value } of await allPages((at) => reader.collect(request, at, NEVER))) found.get(id).add(value);
      }
    }
  }

  async function share(reader) {
    for (const use of linkUses.filter(({ place }) => place)) {
      const candidates = valuesOf(
        linkUses.flatMap(({ place, link }) => (place === use.place ? [...found.get(link)] : [])),
      );
      const source = links.find(({ id }) => id === use.link);
      const held = await allPages((at) => reader.heldByOthers(source, candidates, at, NEVER));
      const referenced = await allPages((at) => reader.referencedByOthers(use, candidates, at, NEVER));
      for (const value of [...held, ...referenced]) shared.get(use.place).add(value);
    }
  }

  /** For each resource that has any: what `step` counts, or why it could not. */
  const totals = (step) =>
    inspecting(async (inspector) => {
      const counts = {};
      for (const name of names) {
        let cursor;
        do {
          const { count, why, next } = await step(inspector, cursor, name);
          if (why || count) counts[name] = why ?? (counts[name] ?? 0) + count;
          cursor = stored(next);
        } while (cursor);
      }
      return counts;
    });

  const job = {
    erasing: (work, overrides?) => withEraser(store, tenantId, work, { ...options, ...overrides }),
    reading: (work) => withLinkReader(store, tenantId, work, options),
    /** Collects, and works out afresh what is shared. */
    refresh: () =>
      job.reading(async (reader) => {
        await untilSettled(found, () => collect(reader));
        for (const set of shared.values()) set.clear();
        await untilSettled(shared, () => share(reader));
      }),
    inspect: () => totals((inspector, cursor, name) => inspector.inspect(cursor, NEVER, name)),
    survey: () => job.refresh().then(job.inspect),
    shared: () => totals((inspector, cursor, name) => inspector.countShared(cursor, NEVER, name)),
    describe: (name) => inspecting((inspector) => inspector.describe(NEVER, name)),
    /** The report of a whole scan, with the values that have been collected so far. */
    scan({ hasErased = false, ...overrides } = {}) {
      const search = searchFor({ resources, links, linkUses }, subjectOf(tenantId), options.links, hasErased);
      return coverage(store, tenantId, { ...options, search, ...overrides });
    },
    drift: () => inspecting((inspector) => inspector.drift(NEVER)),
    /** One pass. Returns the count of each resource that lost rows. */
    erase: (overrides?) =>
      job.erasing(async (eraser) => {
        const counts = {};
        let cursor;
        do {
          const page = await eraser.list(cursor, 100_000, NEVER);
          const { deletedIn = {} } = await page.erase(NEVER);
          for (const name in deletedIn) if (deletedIn[name]) counts[name] = (counts[name] ?? 0) + deletedIn[name];
          cursor = stored(page.next);
        } while (cursor);
        return counts;
      }, overrides),
    /** Surveys, erases and verifies. It throws unless each resource lost what the survey counted, and is then empty. */
    async close() {
      const [before, erased, after] = [await job.survey(), await job.erase(), await job.survey()];
      const text = (counts) => JSON.stringify(Object.entries(counts).sort());
      if (text(before) === text(erased) && text(after) === '[]') return erased;
      throw new Error(`Surveyed ${text(before)}, erased ${text(erased)}, and left ${text(after)}.`);
    },
  };
  return job;
}
