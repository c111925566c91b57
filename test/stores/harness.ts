import { setMaxListeners } from 'node:events';
import { soughtIds } from '../../lib/deletion/actions/coverage/search.js';
import { driverOf } from '../../lib/stores/drivers.js';
import { kindOf } from '../../lib/stores/kinds.js';
import { testRuntime } from '../support/runtime.js';

export const HOME = { partition: 'aws', region: 'us-east-1', account: '000000000000' };
export const NEVER = new AbortController().signal;
setMaxListeners(0, NEVER);

export const subjectOf = (tenantId, generation = 1) => ({ tenantId, generation, aliases: {} });

/** A small set of linked values. Its pages are short, as the contract allows. */
export function valuesOf(list, longestPage = 1000) {
  const set = new Set(list);
  const sorted = [...set].sort();
  return {
    async page(after, limit) {
      const rest = sorted.filter((value) => after === undefined || value > after);
      const values = rest.slice(0, Math.min(limit, longestPage));
      return { values, next: values.length < rest.length ? values.at(-1) : undefined };
    },
    has: async (values) => new Set(values.filter((value) => set.has(value))),
    async cuts({ after = '', until = sorted.at(-1), count }) {
      const inside = sorted.filter((value) => value > after && value < until);
      const step = Math.max(100, Math.ceil(inside.length / count));
      return inside.filter((_, n) => n > 0 && n % step === 0);
    },
  };
}

/** From `{ 'RESOURCE/WAY': { own, shared } }`. */
export function linkedValues(byWay) {
  const at = (resource, way) => ({ own: [], shared: [], ...byWay[`${resource}/${way}`] });
  return {
    found: (resource, way) => valuesOf([...at(resource, way).own, ...at(resource, way).shared]),
    own: (resource, way) => valuesOf(at(resource, way).own),
  };
}

/** What a worker would give the driver. `store.aws`, if there is one, makes the access for each grant. */
async function contextFor(
  store,
  access,
  tenantId,
  {
    generation = 1,
    replica,
    tenantIds = 'text',
    peers = {},
    values = store.valuesFor?.(tenantId) ?? {},
    ...overrides
  } = {},
) {
  const config = kindOf(store.config).schema.parse(store.config);
  const place = kindOf(config)
    .places(config)
    .find((each) => each.replica === replica);
  const subject = subjectOf(tenantId, generation);
  const { clock, random } = testRuntime();
  const aws = await store.aws?.(config, { place, access, home: HOME, subject });
  return {
    name: 'it',
    members: ['it'],
    links: linkedValues(values),
    linkedFields: {},
    isDeclared: () => false,
    config,
    place,
    peers: { ...peers, [overrides.name ?? 'it']: config },
    resources: {},
    spared: [],
    discardSession: () => undefined,
    subject,
    tenantIds,
    home: HOME,
    aws,
    clock,
    random,
    ...overrides,
  };
}

async function using(handle, work) {
  try {
    return await work(handle);
  } finally {
    await handle.close();
  }
}

export async function withEraser(store, tenantId, work, options?) {
  return using(driverOf(store.config).eraser(await contextFor(store, 'erase', tenantId, options)), work);
}

export async function withInspector(store, tenantId, work, options?) {
  return using(driverOf(store.config).inspector(await contextFor(store, 'inspect', tenantId, options)), work);
}

export async function withLinkReader(store, tenantId, work, options?) {
  return using(driverOf(store.config).linkReader(await contextFor(store, 'inspect', tenantId, options)), work);
}

/** As it comes back from storage. */
export const stored = (cursor) => cursor && JSON.parse(JSON.stringify(cursor));

/** One pass, to the last page. Where a page allows it, the next is listed first. */
export function erase(store, tenantId, { limit = 1000, from, ...options } = {}) {
  const pass = async (eraser) => {
    const total = { deleted: 0, alreadyAbsent: 0, sizes: [] };
    let cursor = from;
    let ahead;
    do {
      const page = ahead ?? (await eraser.list(cursor, limit, NEVER));
      ahead = page.nextIsIndependent && page.next ? await eraser.list(stored(page.next), limit, NEVER) : undefined;
      const { deleted, alreadyAbsent } = await page.erase(NEVER);
      total.deleted += deleted;
      total.alreadyAbsent += alreadyAbsent;
      total.sizes.push(page.size);
      cursor = stored(page.next);
    } while (cursor !== undefined);
    return total;
  };
  return withEraser(store, tenantId, pass, options);
}

/**
 * One pass that is divided at its first chance, and each part once more. All of a division's parts list their first
 * page before any erases, so an item that is in two is listed twice. `widest` is the most parts of any division.
 */
export async function eraseInParts(store, tenantId, { limit = 1000, count = 3, ...options } = {}) {
  const total = { deleted: 0, listed: 0, widest: 1 };
  async function follow(from, depth, listedFirst = async () => {}) {
    let listed = 0;
    const pass = async (eraser) => {
      for (let cursor = from; ; ) {
        const page = await eraser.list(cursor, limit, NEVER);
        await listedFirst();
        const { deleted } = await page.erase(NEVER);
        total.deleted += deleted;
        listed += page.size;
        cursor = stored(page.next);
        const division = cursor !== undefined && depth < 2 && (await eraser.divide?.(cursor, count, NEVER));
        if (division || cursor === undefined) return stored(division);
      }
    };
    const division = await withEraser(store, tenantId, pass, options);
    total.listed += listed;
    if (!division) return;
    const { parts, rest } = division;
    if (parts.length < 2 || parts.length > count || (depth > 0 && rest !== undefined)) {
      throw new Error('The division breaks the contract.');
    }
    total.widest = Math.max(total.widest, parts.length);
    const arrivals = [];
    const all = Promise.all(parts.map(() => new Promise((arrive) => arrivals.push(arrive))));
    const together = (n) => async () => void (await Promise.all([arrivals[n](), all]));
    await Promise.all(parts.map((part, n) => follow(part, depth + 1, together(n))));
    if (rest !== undefined) await follow(rest, depth);
  }
  await follow(undefined, 0);
  return total;
}

/** The verdict on the whole store, with the total of what is erasable. */
export function inspect(store, tenantId, options?) {
  const pass = async (inspector) => {
    let count = 0;
    for (let cursor; ; ) {
      const seen = await inspector.inspect(cursor, NEVER, 'it');
      if (seen.status === 'unverifiable') return seen;
      if (seen.status === 'present') count += seen.count;
      cursor = stored(seen.next);
      if (cursor === undefined) return count > 0 ? { status: 'present', count } : seen;
    }
  };
  return withInspector(store, tenantId, pass, options);
}

export function countShared(store, tenantId, options?) {
  const pass = async (inspector) => {
    let total = 0;
    let cursor;
    do {
      const { count, next } = await inspector.countShared(cursor, NEVER, 'it');
      total += count;
      cursor = stored(next);
    } while (cursor !== undefined);
    return total;
  };
  return withInspector(store, tenantId, pass, options);
}

/**
 * The report of a whole scan, each page in a new process unless it `staysOpen`. A `search` replaces what a job would seek, and `ids: []` is
 * `doctor`'s. Its findings' doubts are left unsettled.
 */
export async function coverage(store, tenantId, { search = {}, limit = 1000, onPage, staysOpen, ...options } = {}) {
  const context = await contextFor(store, 'inspect', tenantId, options);
  const ids = soughtIds({ resources: context.peers }, context.subject);
  const open = () => driverOf(store.config).coverage(context, { ids, links: [], hasErased: false, ...search });
  async function pages(pageAt) {
    for (let cursor; ; ) {
      const page = await pageAt(cursor);
      await onPage?.(page);
      if (page.report) return stored(page.report);
      cursor = stored(page.next);
    }
  }
  if (staysOpen) return using(open(), (scan) => pages((cursor) => scan.page(cursor, limit, NEVER)));
  return pages((cursor) => using(open(), (scan) => scan.page(cursor, limit, NEVER)));
}

export function drift(store, tenantId, options?) {
  return withInspector(store, tenantId, (inspector) => inspector.drift(NEVER), options);
}
