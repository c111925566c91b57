import { beforeAll, describe, expect, test, vi } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../lib/core/duration.js';
import { RELEASED, upgraded } from '../formats/upgraded.js';
import { seededWorld } from '../support/world.js';

async function find(world, filters) {
  const found = [];
  let next;
  do {
    const { status, body } = await world.call(
      'GET',
      `/v1/deletions?${new URLSearchParams({ ...filters, ...(next && { next }) })}`,
    );
    expect(status, body.detail).toBe(200);
    found.push(...body.deletions);
    next = body.next;
  } while (next);
  return found;
}

describe('among 60 jobs, received a day apart and verified an hour apart in the other order', () => {
  const { world } = seededWorld({ policy: { maxStartsPerHour: 100, rechecks: [] } });
  const start = world.now;
  const iso = (ms) => new Date(start + ms).toISOString();

  beforeAll(async () => {
    for (let n = 0; n < 60; n++) {
      const reference = n % 20 === 0 ? 'Batch #7/é+1' : `DSR-${n}`;
      await world.close(`tenant${n}x`, { reference, receivedAt: iso(-(n + 1) * DAY), allowEmpty: true });
      await world.time.advance(HOUR);
    }
    await world.pass(MINUTE);
  });

  test.each([
    [{ reference: 'DSR-1' }, [1]],
    [{ reference: 'DSR' }, []],
    [{ reference: 'Batch #7/é+1', limit: 2 }, [0, 20, 40]],
    [{ reference: 'Batch #7/é+1', since: iso(-30 * DAY), until: iso(-DAY) }, [20]],
    [{ reference: 'Batch #7/é+1', by: 'verified', since: iso(30 * HOUR) }, [40]],
    [{ reference: 'DSR-1', state: 'BLOCKED' }, []],
    [{ since: '2029-12-20', until: '2029-12-23', limit: 2 }, [9, 10, 11]],
    [{ since: '2029-12-23', until: '2029-12-20' }, []],
    [{ until: '0001-01-01' }, []],
    [{ since: '9999-12-31T23:00:00-05:00' }, []],
    [{ by: 'verified', since: iso(5 * HOUR), until: iso(8 * HOUR), limit: 2 }, [7, 6, 5]],
  ])('%j finds %j, and reads a handful of records', async (filters, numbers) => {
    const spies = ['query', 'getMany'].map((method) => vi.spyOn(world.table, method));
    const found = await find(world, filters);
    const read = spies.flatMap((spy) => spy.mock.settledResults.flatMap(({ value }) => value.items ?? value));
    vi.restoreAllMocks();
    expect(found.map(({ receivedAt }) => receivedAt)).toEqual(numbers.map((n) => iso(-(n + 1) * DAY)));
    expect(read.length).toBeLessThanOrEqual(7);
    expect(read.length).toBeGreaterThanOrEqual(found.length);
  });

  test('nothing leads to a job once its audit retention has ended', async () => {
    await world.pass(800 * DAY, 400 * DAY);
    expect(world.table.all().flatMap(({ pk }) => (pk.startsWith('LOOKUP#') ? pk : []))).toEqual(['LOOKUP#backfill']);
  });
});

test.each(['verified', 'finished', 'replaying', 'in its grace period', 'cancelled'])(
  'a released job that is %s is found by reference and by either date, before any sweep',
  async (name) => {
    const { world, id } = await upgraded(name);
    const { reference, acceptedAt, verifiedAt } = RELEASED[name].replies.find(
      ({ request }) => request[1] === `/v1/deletions/${id}`,
    ).body;
    const idsOf = async (filters) => (await find(world, filters)).map(({ deletionJobId }) => deletionJobId);
    expect(await idsOf({ reference })).toEqual([id]);
    expect(await idsOf({ since: acceptedAt })).toEqual([id]);
    expect(await idsOf({ until: acceptedAt })).toEqual([]);
    expect(await idsOf({ by: 'verified' })).toEqual(verifiedAt ? [id] : []);
  },
);

test('a search refuses to answer from half an index, and the sweep finishes that', async () => {
  const { world } = seededWorld({ policy: { gracePeriod: '30d' } });
  world.drop = () => true;
  for (let n = 0; n < 210; n++) await world.submit(`tenant${n}x`, { reference: `DSR-${n}` });
  for (const { pk, sk } of world.table.all().filter(({ pk }) => pk.startsWith('LOOKUP#'))) {
    await world.table.transact([{ delete: { pk, sk } }]);
  }
  const transact = world.table.transact.bind(world.table);
  world.table.transact = (writes) => world.runtime.clock.sleep(3000).then(() => transact(writes));
  expect((await world.call('GET', '/v1/deletions?reference=DSR-0')).body.code).toBe('still-indexing');
  await world.pass(MINUTE);
  expect(world.table.all().filter(({ pk }) => pk.startsWith('LOOKUP#reference'))).toHaveLength(210);
  expect(await find(world, { reference: 'DSR-0' })).toHaveLength(1);
});
