import { describe, expect, it } from 'vitest';
import { DAY, HOUR, MINUTE, SECOND } from '../../lib/core/duration.js';
import { Fault } from '../../lib/core/errors.js';
import { s3Kind } from '../../lib/stores/s3/kind.js';
import { bucket, World } from '../support/world.js';

const RATE = 50;
const tenants = (count) => Array.from({ length: count }, (_, n) => `tenant-${n}x`);

/** A bucket of several pages, in which `stays` is a neighbour. Every page that is read is recorded. */
function crowded(count, { policy, rate = RATE } = {}) {
  const world = new World({
    policy: { maxStartsPerHour: 1000, rechecks: [], ...policy },
    resources: { files: bucket('files', { readsPerSecond: rate }) },
  });
  const kept = Array.from({ length: 200 }, (_, n) => `stays/${n}`);
  world.stores.put('files', ...kept, ...tenants(count).map((id) => `${id}/1`));
  const pages = [];
  const { openCoverage } = world.deps;
  world.deps.openCoverage = (request, search) => {
    const scanFor = (target) => (store, from, signal) => {
      const page = async (cursor, ...rest) => {
        const read = await store.page(cursor, ...rest);
        pages.push({ at: world.now, isFirst: cursor === undefined, isLast: !read.next, reads: read.reads });
        return read;
      };
      return request.scanFor(target)({ ...store, page }, from, signal);
    };
    return openCoverage({ ...request, scanFor }, search);
  };
  const submit = async (ids) => {
    const jobs = [];
    for (const id of ids) jobs.push(await world.submit(id));
    return jobs;
  };
  const states = async (jobs) => {
    const all = new Set();
    for (const id of jobs) all.add((await world.job(id)).state);
    return [...all];
  };
  const scans = () => pages.filter(({ isLast }) => isLast).length;
  return { world, pages, scans, submit, states, kept: { files: kept.toSorted() } };
}

/** Runs `test` with the bucket counted as large. */
async function whenLarge(test) {
  const { sharedScan } = s3Kind;
  s3Kind.sharedScan = (...args) => ({ ...sharedScan(...args), largeAt: 100 });
  await test().finally(() => {
    s3Kind.sharedScan = sharedScan;
  });
}

describe('jobs that close together', () => {
  it('share each scan, and keep to one rate between them', async () => {
    const { world, pages, scans, submit, states, kept } = crowded(30);
    const jobs = await submit(tenants(30));
    await world.drain();

    expect(await states(jobs)).toEqual(['VERIFIED']);
    expect(world.stores.dump()).toEqual(kept);
    expect(scans()).toBe(2);
    for (const { at } of pages) {
      const within = pages.filter((page) => page.at >= at && page.at < at + 4 * SECOND);
      expect(within.reduce((sum, { reads }) => sum + reads, 0)).toBeLessThanOrEqual(4 * RATE);
    }
  });

  it('are each judged alone: a stray key blocks only the tenant that it names', async () => {
    const { world, submit } = crowded(3);
    const [first, second, third] = tenants(3);
    world.stores.put('files', `stays/for/${second}.zip`);
    const jobs = await submit([first, second, third]);
    await world.drain();

    const views = await Promise.all(jobs.map((id) => world.job(id)));
    expect(views.map(({ state }) => state)).toEqual(['VERIFIED', 'BLOCKED', 'VERIFIED']);
    expect(world.stores.dump().files).toContain(`${second}/1`);
  });

  it('stay on the same page across invocations', async () => {
    const { world, pages, scans, submit, states, kept } = crowded(12, { rate: 1 });
    const jobs = await submit(tenants(12));
    await world.drain();

    expect(await states(jobs)).toEqual(['VERIFIED']);
    expect(world.stores.dump()).toEqual(kept);
    expect([scans(), pages.length]).toEqual([2, 212 + 200]);
  });

  it('go on together after the store has throttled them', async () => {
    const { world, pages, submit, states, kept } = crowded(12);
    let calls = 0;
    world.stores.before = async (operation) => {
      if (operation === 'scan' && [1, 4, 5].includes(++calls)) throw new Fault('throttled', 'Slow down.');
    };
    const jobs = await submit(tenants(12));
    await world.drain();
    await world.pass(10 * MINUTE, 5 * SECOND);

    expect(await states(jobs)).toEqual(['VERIFIED']);
    expect(world.stores.dump()).toEqual(kept);
    expect(pages).toHaveLength(5 + 4);
  });

  it('are not held up by one that is cancelled while it waits', async () => {
    const { world, submit, states } = crowded(3);
    const jobs = await submit(tenants(3));
    await world.drain(({ delayMs }) => delayMs > 0);
    await world.act(jobs[2], 'cancel');
    await world.pass(5 * MINUTE);

    expect(await states(jobs)).toEqual(['VERIFIED', 'CANCELLED']);
    expect(world.stores.dump().files).toContain(`${tenants(3)[2]}/1`);
  });

  it('go on at once when the job whose message would carry their scan on is cancelled', async () => {
    const { world, pages, submit, states } = crowded(3, { rate: 1 });
    const jobs = await submit(tenants(3));
    await world.drain(() => pages.length > 20);
    const [{ jobId }] = world.messages.filter(({ queue }) => queue === 'verify').slice(-1);
    world.messages = world.messages.filter((message) => message.queue !== 'verify' || message.jobId === jobId);
    await world.act(jobId, 'cancel');
    await world.drain();

    expect(await states(jobs.filter((id) => id !== jobId))).toEqual(['VERIFIED']);
    expect(world.stores.dump().files).toContain(`${tenants(3)[jobs.indexOf(jobId)]}/1`);
  });

  it('are not failed by one whose task kills every worker that it is given to', async () => {
    const { world, submit, states } = crowded(4);
    const [fatal, ...others] = await submit(tenants(4));
    const handle = world.handle.bind(world);
    const { openCoverage } = world.deps;
    let kill: () => void;
    world.handle = (message) => Promise.race([new Promise<void>((resolve) => (kill = resolve)), handle(message)]);
    world.deps.openCoverage = (request, search) => {
      const coverage = openCoverage(request, search);
      const page = async (...args) => {
        const read = await coverage.page(...args);
        if (request.purpose !== fatal) return read;
        kill();
        return new Promise(() => {});
      };
      return { ...coverage, page };
    };
    await world.pass(90 * MINUTE);

    expect([await states([fatal]), await states(others)]).toEqual([['FAILED'], ['VERIFIED']]);
    expect(world.stores.dump().files.filter((key) => !key.startsWith('stays/'))).toEqual([`${tenants(1)[0]}/1`]);
  });

  it('finish although the messages that would start their scans are lost', async () => {
    const { world, submit, states, kept } = crowded(5);
    world.drop = ({ queue, delayMs }) => queue === 'verify' && delayMs > 0;
    const jobs = await submit(tenants(5));
    await world.pass(15 * MINUTE);

    expect(await states(jobs)).toEqual(['VERIFIED']);
    expect(world.stores.dump()).toEqual(kept);
  });

  it('do not join a scan that began before they were ready', async () => {
    const { world, pages, submit } = crowded(3, { rate: 1 });
    const [first, second, late] = tenants(3);
    await submit([first, second]);
    await world.drain(() => pages.length > 20);
    const keys = [...world.stores.keysOf('files')];
    world.stores.places.set('files', new Set([`stays/${late}.zip`, ...keys]));
    const [id] = await submit([late]);
    await world.pass(30 * MINUTE);

    expect(await world.job(id)).toMatchObject({ state: 'BLOCKED' });
    expect(world.stores.dump().files).toContain(`${late}/1`);
  });
});

/** Two tables that a link reader must scan, each with `rows` file names for every tenant. It records what is erased. */
function linked(ids, { rows = 1, carts = { table: 'carts' }, pageMs = () => 0 } = {}) {
  const source = { kind: 'dynamodb', attribute: 'tenantId', readsPerSecond: ids.length };
  const world = new World({
    policy: { maxStartsPerHour: 1000, rechecks: [] },
    resources: {
      orders: { ...source, table: 'orders' },
      carts: { ...source, ...carts },
      invoices: { kind: 's3', bucket: 'invoices', key: '{orders.file}' },
      pictures: { kind: 's3', bucket: 'pictures', key: '{carts.file}' },
    },
  });
  const filesOf = (resource, id) => Array.from({ length: rows }, (_, n) => `${resource}-${id}-${n}`).sort();
  for (const { id } of world.catalog.targets) world.stores.put(id, 'stays/1', ...ids.map((each) => `${each}/1`));
  const [reads, erased] = [[], {}];
  world.deps.openLinkReader = ({ target, subject, scanFor }) => ({
    async collect({ resource }, from, signal) {
      const all = ids.flatMap((id) => filesOf(resource, id));
      const page = async (at = 0, { reads: size }) => {
        reads.push(resource);
        return { items: all.slice(at, at + size), reads: size, next: at + size < all.length ? at + size : undefined };
      };
      const { items, next } = await scanFor(target)({ name: target.config.table, page }, from, signal);
      await world.runtime.clock.sleep(pageMs(subject.tenantId));
      return { values: items.filter((file) => file.includes(subject.tenantId)).map((value) => ({ value })), next };
    },
    heldByOthers: async () => ({ values: [] }),
    close: async () => {},
  });
  world.deps.openEraser = (request) => {
    const { target, subject, links } = request;
    const eraser = world.stores.openEraser(request);
    const list = async (cursor, limit, signal) => {
      const own = target.config.key && (await links.own(target.resource, 0).page(undefined, 1000, signal));
      if (own) erased[`${subject.tenantId} ${target.id}`] = own.values;
      return eraser.list(cursor, limit, signal);
    };
    return { ...eraser, list };
  };
  const close = async () => {
    const jobs = [];
    for (const id of ids) jobs.push(await world.submit(id));
    const endsAt = world.now + HOUR;
    await world.drain(({ at }) => at > endsAt);
    for (const job of jobs) expect(await world.job(job)).toMatchObject({ state: 'VERIFIED' });
    for (const id of ids) {
      expect(erased[`${id} invoices`]).toEqual(filesOf('orders', id));
      expect(erased[`${id} pictures`]).toEqual(filesOf('carts', id));
    }
    expect(Object.values(world.stores.dump())).toEqual(Array(4).fill(['stays/1']));
  };
  return { reads, close };
}

describe('links whose sources are scanned', () => {
  it('are collected from one table after another, by jobs that close together', () => linked(tenants(2)).close());

  it('are each read from their own table, though one in another Region has the same name', () =>
    linked(tenants(1), { carts: { table: 'orders', region: 'eu-west-1' } }).close());

  it('are read once for all jobs across invocations, however long each takes over a page', async () => {
    const ids = tenants(2);
    const { reads, close } = linked(ids, { rows: 100, pageMs: (id) => (id === ids[0] ? 0 : 700) });
    await close();
    const [tables, pages, rounds] = [2, 100, 4];
    expect(reads).toHaveLength(tables * pages * rounds);
  });
});

describe('a store whose scans are not shared', () => {
  it('is still read at one rate by all jobs together', async () => {
    const cache = { kind: 'redis', url: 'redis://cache.internal', prefix: '{tenant}/', readsPerSecond: RATE };
    const world = new World({ policy: { rechecks: [] }, resources: { cache } });
    const ids = tenants(3);
    const kept = Array.from({ length: 500 }, (_, n) => `stays/${n}`);
    world.stores.put('cache', ...kept, ...ids.map((id) => `${id}/1`));
    for (const id of ids) await world.submit(id);
    await world.drain(({ queue }) => queue === 'verify');
    const startedAt = world.now;
    const surveys = world.messages.splice(0).map((message) => world.handle(message));
    await world.time.run(Promise.all(surveys));

    expect(world.now - startedAt).toBeGreaterThanOrEqual(((ids.length * kept.length) / RATE - 1) * SECOND);
    await world.drain();
    expect(world.stores.dump()).toEqual({ cache: kept.toSorted() });
  });
});

describe('a job that is alone', () => {
  it('scans a small store at once', async () => {
    const { world, scans, kept } = crowded(1, { rate: 100 });
    const startedAt = world.now;
    expect(await world.close(tenants(1)[0])).toMatchObject({ state: 'VERIFIED' });
    expect(world.stores.dump()).toEqual(kept);
    expect([scans(), world.now - startedAt]).toEqual([2, 3 * SECOND]);
  });
});

describe('a large store', () => {
  it('is scanned once in scanInterval, and waiting for that is not a lack of progress', () =>
    whenLarge(async () => {
      const { world, pages, submit, states, kept } = crowded(3, { policy: { scanInterval: '2d' } });
      const [first, ...later] = tenants(3);
      const jobs = await submit([first]);
      for (const id of later) {
        await world.pass(HOUR, 10 * MINUTE);
        jobs.push(...(await submit([id])));
      }
      await world.pass(DAY + 2 * HOUR, HOUR);
      expect(await states(jobs)).toEqual(['RUNNING']);
      expect((await world.job(jobs[1])).resources[0].scanAt).toBe(new Date(pages[0].at + 2 * DAY).toISOString());
      await world.pass(4 * DAY, HOUR);

      expect(await states(jobs)).toEqual(['VERIFIED']);
      expect(world.stores.dump()).toEqual(kept);
      const ends = pages.filter(({ isLast }) => isLast).map(({ at }) => Math.floor((at - pages[0].at) / DAY));
      expect(ends).toEqual([0, 2, 4]);
    }));

  it('is scanned sooner for a job that is waiting, once a shorter scanInterval is deployed', () =>
    whenLarge(async () => {
      const { world, submit, states, kept } = crowded(1, { policy: { scanInterval: '7d' } });
      const jobs = await submit(tenants(1));
      await world.pass(HOUR, 10 * MINUTE);
      expect(await states(jobs)).toEqual(['RUNNING']);
      world.deploy({ policy: { rechecks: [], scanInterval: '10min' }, resources: world.catalog.resources });
      await world.pass(2 * HOUR, 10 * MINUTE);

      expect(await states(jobs)).toEqual(['VERIFIED']);
      expect(world.stores.dump()).toEqual(kept);
    }));
});
