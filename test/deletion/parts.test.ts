import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../lib/core/duration.js';
import { Fault } from '../../lib/core/errors.js';
import { TURN_MS } from '../../lib/tasks/timings.js';
import { bucket, OPERATOR, World } from '../support/world.js';

const PAGE = 10;
const PAGE_MS = 500;
const keyOf = (tenant, n) => `${tenant}/${String(n).padStart(5, '0')}`;

/**
 * A store in which a page takes half a second, and whose cursors are ranges of key numbers. `cut` gives the bounds
 * between parts. Keys from `lastFrom` on must wait for all the others, as a parent table does. With `listMs`, a
 * listing takes that long, and may be made ahead.
 */
function largeWorld({ sizes = { acme: 800 }, fields = {}, policy = {}, cut = evenly, lastFrom, listMs } = {}) {
  const world = new World({ resources: { files: bucket('files', fields) }, policy });
  const keys = world.stores.keysOf('files');
  for (const [tenant, size] of Object.entries(sizes)) for (let n = 0; n < size; n++) keys.add(keyOf(tenant, n));
  keys.add('acme-test/1');
  const store = { erased: [], listings: 0, divisions: 0, beforeErase: async (_from) => undefined };
  world.deps.openEraser = ({ subject: { tenantId } }) => {
    const size = sizes[tenantId];
    return {
      async list({ from, to } = { from: 0, to: size }, limit) {
        store.listings++;
        if (listMs) await world.runtime.clock.sleep(listMs);
        const end = Math.min(to, from + Math.min(PAGE, limit));
        const listed = Array.from({ length: end - from }, (_, n) => keyOf(tenantId, from + n)).filter((key) =>
          keys.has(key),
        );
        const erase = async () => {
          await store.beforeErase(from);
          store.erased.push({ tenantId, from, size: listed.length, at: world.time.elapsed });
          await world.runtime.clock.sleep(PAGE_MS);
          return { deleted: listed.filter((key) => keys.delete(key)).length, alreadyAbsent: 0 };
        };
        return {
          size: listed.length,
          next: end < to ? { from: end, to } : undefined,
          nextIsIndependent: !!listMs,
          erase,
        };
      },
      async divide({ from, to }, count) {
        const end = Math.min(to, lastFrom ?? to);
        if (end - from < 4 * PAGE) return undefined;
        store.divisions++;
        const bounds = [from, ...cut(from, end, count), end];
        const parts = bounds.slice(1).map((bound, n) => ({ from: bounds[n], to: bound }));
        return { parts, rest: end < to ? { from: end, to } : undefined };
      },
      close: async () => {},
    };
  };
  const post = (path, body) =>
    world.api.fetch(new Request(`https://api.invalid${path}`, { method: 'POST', body: JSON.stringify(body) }), {
      actor: OPERATOR,
    });
  async function expectVerified(id, deleted = sizes.acme) {
    expect(await world.job(id)).toMatchObject({ state: 'VERIFIED', resources: [{ deleted }] });
    expect((await world.certificate(id)).resources).toMatchObject([{ deleted }]);
    expect(world.stores.dump()).toEqual({ files: ['acme-test/1'] });
  }
  return { world, store, keys, post, expectVerified };
}

function evenly(from, to, count) {
  return Array.from({ length: count - 1 }, (_, n) => from + Math.floor(((n + 1) * (to - from)) / count));
}

async function closeLarge(options) {
  const { world, store, expectVerified } = largeWorld(options);
  const id = await world.submit('acme');
  const workers = await world.drainTogether();
  await expectVerified(id);
  return { ...store, workers, ms: store.erased.at(-1).at - store.erased[0].at };
}

describe('a large resource', () => {
  it('is erased by four workers, over three times as fast as by one', async () => {
    const [one, four] = [await closeLarge({ policy: { workersPerStore: 1 } }), await closeLarge({})];
    expect([one.workers, one.divisions, four.workers]).toEqual([1, 0, 4]);
    expect(one.ms / four.ms).toBeGreaterThan(3);
  });

  it('shows one count and one rate for all its workers', async () => {
    const { world, store, expectVerified } = largeWorld({ sizes: { acme: 2000 } });
    const id = await world.submit('acme');
    let seen;
    store.beforeErase = async () => {
      if (store.erased.length !== 120) return;
      seen ??= world.api.fetch(new Request(`https://api.invalid/v1/deletions/${id}`), { actor: OPERATOR });
    };
    await world.drainTogether();
    const { progress, resources } = await (await seen).json();
    expect(progress).toMatchObject([{ total: 2000, done: resources[0].deleted }]);
    expect(progress[0].perSecond / ((4 * PAGE * SECOND) / PAGE_MS)).toBeCloseTo(1, 1);
    await expectVerified(id);
  });

  it('is cut again when its parts are uneven', async () => {
    let cuts = 0;
    const cut = (from, to, count) => evenly(from, cuts++ === 0 ? from + 4 * PAGE : to, count);
    const { workers, ms } = await closeLarge({ cut });
    expect(workers).toBe(4);
    expect(ms).toBeLessThan((80 * PAGE_MS) / 2.5);
  });

  it('is cut while a page is being erased, and so throws no listing away', async () => {
    const { erased, listings, divisions } = await closeLarge({ sizes: { acme: 150 }, listMs: 1200 });
    expect(divisions).toBeGreaterThan(0);
    expect(listings).toBe(erased.length);
  });

  it('throws no listing away when its parts give up their turns', async () => {
    const { erased, listings, ms } = await closeLarge({ sizes: { acme: 1200 }, listMs: 1200 });
    expect(ms).toBeGreaterThan(3 * TURN_MS);
    expect(listings).toBe(erased.length);
  });

  it('is erased by one worker, with no retry, if it cannot be cut', async () => {
    const cut = () => {
      throw new Fault('timeout', 'The count took too long.');
    };
    const { world, store, expectVerified } = largeWorld({ sizes: { acme: 100 }, cut });
    const id = await world.submit('acme');
    expect(await world.drainTogether()).toBe(1);
    await expectVerified(id);
    expect(store.divisions).toBe(1);
    expect(world.statesOf(id)).not.toContain('WAITING_RETRY');
  });

  it('goes on to what must follow only when every part has ended', async () => {
    const { erased, divisions } = await closeLarge({ lastFrom: 700 });
    expect(divisions).toBeGreaterThan(0);
    const [first, last] = [erased.filter(({ from }) => from < 700), erased.filter(({ from }) => from >= 700)];
    expect(last[0].at).toBeGreaterThanOrEqual(first.at(-1).at + PAGE_MS);
  });

  it('is not divided if it is small, or if its rate is the limit', async () => {
    expect((await closeLarge({ sizes: { acme: 2 * PAGE } })).divisions).toBe(0);
    expect((await closeLarge({ sizes: { acme: 100 }, fields: { ratePerSecond: 10 } })).divisions).toBe(0);
  });

  it.each([
    ['a short hold', 0],
    ['a hold so long that the round starts again', 90 * MINUTE],
  ])('stops in every part for %s, shows their sum, and keeps it', async (_, holdMs) => {
    const { world, store, keys, post, expectVerified } = largeWorld();
    let heldAt;
    store.beforeErase = async () => {
      if (store.erased.length !== 20 || heldAt) return;
      heldAt = world.time.elapsed;
      await post('/v1/tenants/hold', { tenantId: 'acme', holdId: 'case-1' });
    };
    const id = await world.submit('acme');
    await world.drainTogether();
    expect(store.erased.at(-1).at - heldAt).toBeLessThan(SECOND);
    const resources = [{ deleted: 801 - keys.size }];
    expect(await world.job(id)).toMatchObject({ state: 'BLOCKED', erasing: false, cancellable: false, resources });
    await world.time.advance(holdMs);
    await world.tenant('release', { holdId: 'case-1' });
    await world.drainTogether();
    await expectVerified(id);
  });

  it('retries only the part that failed', async () => {
    const { world, store, expectVerified } = largeWorld();
    let failures = 0;
    store.beforeErase = async (from) => {
      if (from > 700 && failures++ < 2) throw new Fault('unavailable', 'The store is down.');
    };
    const id = await world.submit('acme');
    await world.drainTogether();
    await expectVerified(id);
    expect(world.statesOf(id)).toContain('WAITING_RETRY');
  });

  it('fails its job when one part is refused, and finishes when resumed', async () => {
    const { world, store, expectVerified } = largeWorld();
    store.beforeErase = async (from) => {
      if (from > 700) throw new Fault('access-denied', 'No.');
    };
    const id = await world.submit('acme');
    await world.drainTogether();
    expect(await world.job(id)).toMatchObject({ resource: 'files', errorClass: 'access-denied' });
    store.beforeErase = async () => undefined;
    expect((await world.act(id, 'resume')).status).toBe(200);
    await world.drainTogether();
    await expectVerified(id);
  });

  it('gives a small tenant a worker within a turn, although its parts fill them all', async () => {
    const { world, store, post } = largeWorld({ sizes: { acme: 4000, small: 1 } });
    let submittedAt;
    store.beforeErase = async () => {
      if (store.erased.length !== 20 || submittedAt) return;
      submittedAt = world.time.elapsed;
      await post('/v1/deletions', { tenantId: 'small' });
    };
    await world.submit('acme');
    expect(await world.drainTogether(4)).toBe(4);
    expect(store.erased.find(({ tenantId }) => tenantId === 'small').at - submittedAt).toBeLessThan(11 * SECOND);
    expect(world.stores.dump()).toEqual({ files: ['acme-test/1'] });
  });
});

describe('ratePerSecond', () => {
  it.each([
    ['the parts of one job', { acme: 800 }, 45],
    ['several jobs', { acme: 200, globex: 200, initech: 200, umbrella: 200, hooli: 200 }, 30],
  ])('holds across %s', async (_, sizes, ratePerSecond) => {
    const { world, store } = largeWorld({ sizes, fields: { ratePerSecond } });
    for (const tenant of Object.keys(sizes)) await world.submit(tenant);
    expect(await world.drainTogether()).toBeGreaterThan(1);
    expect(world.stores.dump()).toEqual({ files: ['acme-test/1'] });
    const { erased } = store;
    const within = (from, ms) =>
      erased.filter(({ at }) => at >= from && at < from + ms).reduce((sum, { size }) => sum + size, 0);
    const busiest = Math.max(...erased.map(({ at }) => within(at, 10 * SECOND)));
    expect(busiest).toBeLessThanOrEqual(11 * ratePerSecond);
    expect(busiest).toBeGreaterThan(8 * ratePerSecond);
  });

  it.each([
    ['no rate', undefined, false],
    ['a tiny tenant', 1000, false],
    ['any other', 100, true],
  ])('is booked in the control table for %s: %s, %s', async (_, ratePerSecond, isBooked) => {
    const { world, expectVerified } = largeWorld({ sizes: { acme: 10 }, fields: { ratePerSecond } });
    await expectVerified((await world.close('acme')).deletionJobId);
    expect(world.table.all().some(({ sk }) => sk === 'RATE')).toBe(isBooked);
  });
});
