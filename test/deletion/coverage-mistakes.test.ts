import { expect, it } from 'vitest';
import { keys, row, S, tableOf } from '../stores/dynamodb/fixture.js';
import { createBucket } from '../stores/s3/fixture.js';
import { realWorld } from '../support/real-world.js';

const POOLED = [row('TENANT#acme', 'META'), row('TENANT#other', 'META')];

async function appWith(items, others) {
  const store = await tableOf({ partitionKey: 'TENANT#{tenant}' }, [...POOLED, ...items]);
  const { kind, table } = store.config;
  const entries = Object.entries(others).map(([name, fields]) => [name, { kind, table, ...fields }]);
  return { store, world: await realWorld({ resources: { ...Object.fromEntries(entries), tenants: store.config } }) };
}

it('takes the tenant out of the sets of users whose addresses hold its id, and then the next tenant', async () => {
  const user = (email, ...tenants) => row(`USER#${email}`, 'META', { tenants: { SS: tenants } });
  const { store, world } = await appWith([user('al@acme.test', 'acme'), user('bo@acme.test', 'acme', 'other')], {
    users: { attribute: 'tenants', member: '{tenant}' },
  });
  expect(await world.close('acme')).toMatchObject({ state: 'VERIFIED' });
  expect(await store.all()).toContainEqual(user('bo@acme.test', 'other'));
  expect(await world.close('other')).toMatchObject({ state: 'VERIFIED' });
  expect(await keys(store)).toEqual(['USER#al@acme.test META', 'USER#bo@acme.test META']);
});

it('verifies an item that set has detached, whose key keeps the id, and then the next tenant', async () => {
  const { store, world } = await appWith([row('BILL#acme#1', 'META', { payer: S('acme'), name: S('Al') })], {
    bills: { attribute: 'payer', set: { payer: null, name: 'erased' } },
  });
  expect(await world.close('acme')).toMatchObject({ state: 'VERIFIED' });
  expect(await keys(store)).toEqual(['BILL#acme#1 META', 'TENANT#other META']);
  expect(await world.close('other')).toMatchObject({ state: 'VERIFIED' });
});

it('names the resource whose field is misspelt, and lets a person attest that one', async () => {
  const { world } = await appWith([row('PAYER#acme', 'META', { name: S('Al') })], {
    payers: { partitionKey: 'PAYER#{tenant}', set: { nmae: 'erased' } },
  });
  const job = await world.close('acme');
  expect(job).toMatchObject({ state: 'BLOCKED', reason: 'unproven', resource: 'payers' });
  const attestation = { name: 'payers', statement: 'No payer has the new field yet.', approvedBy: 'Legal' };
  expect(await world.actAndDrain(job.deletionJobId, 'attest', attestation)).toMatchObject({ state: 'VERIFIED' });
});

it('blocks on keys that have a UUID without its hyphens, and erases them by an alias', async () => {
  const id = '0a1b2c3d-0000-4000-8000-00000000abcd';
  const [hex, other] = [id.replaceAll('-', ''), 'f'.repeat(32)];
  const bucket = await createBucket();
  for (const key of [`t/${id}/a`, `raw/${hex}/a`, `raw/${other}/a`]) await bucket.put(key);
  const folder = (prefix) => ({ kind: 's3', bucket: bucket.name, prefix });
  const catalog = (raw) => ({ resources: { files: folder('t/{tenant}/'), raw: folder(raw) } });

  const wrong = await realWorld(catalog('raw/{tenant}/'));
  expect(await wrong.close(id)).toMatchObject({ state: 'BLOCKED', reason: 'drift', phase: 'survey' });
  const right = await realWorld(catalog('raw/{alias.hex}/'));
  expect(await right.close(id, { aliases: { hex } })).toMatchObject({ state: 'VERIFIED' });
  expect((await bucket.contents()).map(({ Key }) => Key)).toEqual([`raw/${other}/a`]);
});
