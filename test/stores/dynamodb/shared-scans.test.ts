import { DynamoDBClient, ScanCommand } from '@aws-sdk/client-dynamodb';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { realWorld } from '../../support/real-world.js';
import { keys, peerIn, row, S, tableOf } from './fixture.js';

const tenants = (count) => Array.from({ length: count }, (_, n) => `org${n}x`);
const docsOf = (id, count = 3) =>
  Array.from({ length: count }, (_, n) => row(`DOC#${id}${n}`, 'x', { tenantId: S(id) }));
const filesOf = (id) => [row(`FILE#${id}#a`, 'x'), row(`FILE#${id}#b`, 'x')];
const SCANNED = { docs: { attribute: 'tenantId' }, files: { partitionKeyPrefix: 'FILE#{tenant}#' } };

/** `scans` counts those of the table that ran to their end. The requests go to the emulator as they are. */
async function closing(locators, items) {
  const store = await tableOf({}, items);
  const resources = Object.entries(locators).map(([name, locator]) => [name, peerIn(store, locator)]);
  const world = await realWorld({ resources: Object.fromEntries(resources), policy: { rechecks: [] } });
  const spy = vi.spyOn(DynamoDBClient.prototype, 'send');
  onTestFinished(() => spy.mockRestore());
  const scans = () =>
    spy.mock.calls.filter(([command], n) => {
      const isOurs =
        command instanceof ScanCommand && command.input.Limit && command.input.TableName === store.config.table;
      return isOurs && !command.input.Segment && !spy.mock.settledResults[n].value.LastEvaluatedKey;
    }).length;
  const deletedBy = async (id) => (await world.job(id)).resources.map(({ deleted }) => deleted);
  return { store, world, scans, deletedBy };
}

describe('a table that has to be scanned', () => {
  test.for([
    ['one page', 1000],
    ['several pages', 2],
  ])('of %s is read three times for one tenant, however many resources it holds', async ([, readsPerSecond]) => {
    const neighbour = [...docsOf('stays'), ...filesOf('stays')];
    const locators = { ...SCANNED, docs: { ...SCANNED.docs, readsPerSecond } };
    const { store, world, scans, deletedBy } = await closing(locators, [
      ...neighbour,
      ...docsOf('acme'),
      ...filesOf('acme'),
    ]);
    const job = await world.close('acme');

    expect([job.state, scans(), await deletedBy(job.deletionJobId)]).toEqual(['VERIFIED', 3, [3, 2]]);
    expect(await keys(store)).toEqual(neighbour.map(({ pk }) => `${pk.S} x`));
  });

  test('is read three times for five tenants that close together', async () => {
    const ids = tenants(5);
    const items = ['stays', ...ids].flatMap((id) => [...docsOf(id), ...filesOf(id)]);
    const { store, world, scans, deletedBy } = await closing(SCANNED, items);
    const jobs = await Promise.all(ids.map((id) => world.submit(id)));
    await world.drain();

    expect(scans()).toBe(3);
    for (const id of jobs) expect([(await world.job(id)).state, await deletedBy(id)]).toEqual(['VERIFIED', [3, 2]]);
    expect(await keys(store)).toEqual(items.slice(0, 5).map(({ pk }) => `${pk.S} x`));
  });

  test('is erased as it is now, and not as the scan saw it', async () => {
    const { store, world, deletedBy } = await closing(SCANNED, [
      ...docsOf('stays', 1),
      ...docsOf('acme'),
      ...filesOf('acme'),
    ]);
    const id = await world.submit('acme');
    await world.drain(({ queue }) => queue === 'primary');
    await store.send('deleteItem', { Key: filesOf('acme')[0] });
    await store.put([row('DOC#acme0', 'x', { tenantId: S('stays') }), row('DOC#late', 'x', { tenantId: S('acme') })]);
    await world.drain();

    expect([(await world.job(id)).state, await deletedBy(id)]).toEqual(['VERIFIED', [3, 1]]);
    expect(await keys(store)).toEqual(['DOC#acme0 x', 'DOC#stays0 x']);
  });

  test('gives the eraser a listing of many pages', async () => {
    const many = Array.from({ length: 70 }, (_, n) => row(`FILE#acme#${n}#${'k'.repeat(1000)}`, 'x'));
    const locators = { files: { ...SCANNED.files, ratePerSecond: 40 } };
    const { store, world, scans, deletedBy } = await closing(locators, [...many, ...filesOf('stays')]);
    const job = await world.close('acme');

    expect([job.state, scans(), await deletedBy(job.deletionJobId)]).toEqual(['VERIFIED', 3, [70]]);
    expect(await keys(store)).toEqual(['FILE#stays#a x', 'FILE#stays#b x']);
  });

  test('is read no more often for the links of three tenants than for those of one', async () => {
    const linked = { docs: SCANNED.docs, notes: { attribute: 'noteOf', value: '{docs.pk}' } };
    const itemsOf = (id) => [...docsOf(id, 1), row(`NOTE#${id}0`, 'x', { noteOf: S(`DOC#${id}0`) })];
    const counts = [];
    for (const ids of [tenants(1), tenants(3)]) {
      const { store, world, scans } = await closing(linked, ['stays', ...ids].flatMap(itemsOf));
      const jobs = await Promise.all(ids.map((id) => world.submit(id)));
      await world.drain();
      counts.push(scans());
      for (const id of jobs) expect((await world.job(id)).state).toBe('VERIFIED');
      expect(await keys(store)).toEqual(['DOC#stays0 x', 'NOTE#stays0 x']);
    }
    expect(counts).toEqual([7, 7]);
  });
});
