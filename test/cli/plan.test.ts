import { expect, test } from 'vitest';
import { bucket } from '../support/world.js';
import { servedWorld } from './served-world.js';

test('plan shows counts, order, exceptions and isolation, and a misspelt id would block', async () => {
  const retain = { for: '7y', approvedBy: 'finance', inaccessibleBecause: 'Archived.' };
  const { closeout, stores, untouched } = await servedWorld({
    resources: {
      copy: bucket('copy', { derivedFrom: ['files'] }),
      files: bucket('files'),
      tax: bucket('tax', { retain }),
    },
  });
  const { code, stdout } = await closeout('plan', 'acme');
  expect(code).toBe(0);
  expect(stdout).toMatch(
    /files +1 +primary.*copy +1 +derived +files.*tax +retain +7y +finance.*By IAM.*Nothing would/s,
  );
  expect(stdout).toMatch(/tax +1 +retained/);
  expect(await closeout('plan', 'Acme')).toMatchObject({ code: 3, stdout: expect.stringContaining('found-nowhere') });
  expect(stores.dump()).toEqual(untouched);
});

test('a check that ran out of time is no pass, and its count is not shown as exact', async () => {
  const { closeout, stores, world } = await servedWorld();
  expect((await closeout('doctor')).code).toBe(0);
  stores.before = (_operation, _target, signal) => world.time.sleep(60_000, signal);

  const [doctor, plan] = [await closeout('doctor'), await closeout('plan', 'acme')];
  expect([doctor.code, plan.code, (await closeout('doctor', '--json')).code]).toEqual([4, 4, 4]);
  expect(doctor.stdout).toMatch(/files +incomplete.*Incomplete: 1 resource/s);
  expect(plan.stdout).toMatch(/files +unknown/);
  expect(doctor.stdout + plan.stdout).not.toContain('Nothing would block');
});

test('a store that cannot be looked into has no count, and a misspelt prefix fails doctor', async () => {
  const { closeout, stores, world } = await servedWorld();
  stores.before = async (operation) =>
    operation === 'inspect' ? { status: 'unverifiable', why: 'Closed.' } : undefined;
  expect(await closeout('plan', 'acme')).toMatchObject({ code: 3, stdout: expect.stringMatching(/files +unknown/) });

  stores.before = async () => undefined;
  world.deploy({ resources: { files: bucket('files', { prefix: 'tenants/{tenant}/' }) } });
  expect(await closeout('doctor')).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('drift: s3:files-bucket:'),
  });
});

test('delete shows the plan and the aliases before it asks, or says that it has no plan', async () => {
  const { typing, closeout, wire, requests } = await servedWorld();
  const declined = await typing('no\r', 'delete', 'acme', '--alias', 'crm=007');
  expect(declined.stdout).toMatch(/files +1 +primary.*Alias crm +007.*to go on/s);

  wire.edit = (reply, path) => (path === '/v1/plans' ? { status: 403, body: { message: 'Forbidden' } } : reply);
  expect((await typing('acme\r', 'delete', 'acme')).stdout).toMatch(/no plan to show.*403.*to go on.*ACCEPTED/s);
  await closeout('delete', 'acme', '--yes');
  expect(requests.map(({ url }) => url)).toEqual(['/v1/plans', '/v1/plans', '/v1/deletions', '/v1/deletions']);
});

/** 300 keys, at 5 a second, take four calls. */
async function largeStore() {
  const served = await servedWorld({ resources: { files: bucket('files', { readsPerSecond: 5 }) } });
  served.stores.put('files', ...Array.from({ length: 297 }, (_, n) => `other/${n}`), 'stray-acme');
  return served;
}

test('plan carries on to the end of a large store, through an outage, with progress on stderr', async () => {
  const { closeout, wire, requests } = await largeStore();
  wire.edit = (reply) => (requests.length === 2 ? { status: 503, body: { message: 'Busy' } } : reply);
  const { code, stdout, stderr } = await closeout('plan', 'acme');
  expect(code).toBe(3);
  expect(stderr).toMatch(/^Checked 0 of 1 resource. files: \d+ items so far.\n.*503.*Trying again/s);
  expect(stdout).toMatch(/files +600 items +5\/s +2 min.*Example +stray-acme/s);
  expect(stdout).not.toMatch(/Incomplete|so far/);
});

test('doctor stops at --max-time, and does not pass', async () => {
  const { closeout, requests } = await largeStore();
  const { code, stdout } = await closeout('doctor', '--max-time', '0s');
  expect([code, requests.length]).toEqual([4, 1]);
  expect(stdout).toMatch(/unknown: \d+ items so far.*Incomplete/s);
  expect((await closeout('doctor', '--max-time', 'soon')).code).toBe(2);
});
