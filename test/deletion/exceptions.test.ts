import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../lib/core/duration.js';
import { Fault } from '../../lib/core/errors.js';
import { createBucket, times } from '../stores/s3/fixture.js';
import { realWorld } from '../support/real-world.js';
import { bucket, seededWorld } from '../support/world.js';

const approval = { approvedBy: 'privacy-office', inaccessibleBecause: 'Only the recovery role can restore.' };
const exception = (kind, retention, covers = ['files']) => ({ kind, covers, retention, ...approval });
const word = (name) => ({ name, statement: 'The tapes were destroyed.', approvedBy: 'operations' });
const START = Date.parse('2030-01-01');
const day = (n) => new Date(START + n * DAY).toISOString();
const eventsOf = (world, wanted) => world.events.filter(({ type }) => type === wanted);

/** `files` has backups under the exception `vault`. `oldest` gives the time of the oldest, whenever it is looked for. */
function backedUp({ retention = '14d', oldest = (now) => now - 13 * DAY, keptForMs, fields, ...rest } = {}) {
  const seeded = seededWorld({
    resources: { files: bucket('files', fields) },
    exceptions: { vault: exception('aws-backup', retention) },
    ...rest,
  });
  const looks = [];
  const sighting = () => {
    looks.push((seeded.world.now - START) / DAY);
    return [
      { kind: 'aws-backup', exception: 'vault', what: 'a backup', oldestAt: oldest(seeded.world.now), keptForMs },
    ];
  };
  Object.defineProperty(seeded.stores.backups, 'files', { get: sighting, configurable: true });
  return { ...seeded, looks };
}

async function verified(seeded) {
  const job = await seeded.world.close('acme');
  expect(job.state).toBe('VERIFIED');
  return { ...seeded, id: job.deletionJobId };
}

/** The tenant's keys in `files` cannot be erased before `lock.until`. */
function lockFiles({ world, stores }, until) {
  const lock = { until };
  stores.before = async (operation) => {
    if (world.now >= (lock.until ?? Number.POSITIVE_INFINITY)) return undefined;
    if (operation === 'erase') return { deleted: 0, alreadyAbsent: 0 };
    return operation === 'inspect' ? { status: 'locked', count: 1, until: lock.until } : undefined;
  };
  return lock;
}

describe('backups block before anything is erased', () => {
  it.each([
    [
      'D15: one is 60 days old, and the catalog says 14',
      { oldest: (now) => now - 60 * DAY },
      'goes back to 2029-11-02',
    ],
    ['they are set to outlast the exception', { keptForMs: 35 * DAY }, 'says 14d, but a backup is set to 35d'],
    ['they never expire', { keptForMs: 'unlimited' }, 'has no expiry'],
    ['no exception covers them', { exceptions: {} }, 'Add one of kind aws-backup that covers files'],
  ])('%s', async (_title, options, detail) => {
    const { world, stores, untouched } = backedUp(options);
    expect(await world.close('acme')).toMatchObject({
      state: 'BLOCKED',
      reason: 'drift',
      obstacles: [{ name: 'aws-backup:files', detail: expect.stringContaining(detail) }],
    });
    expect(stores.dump()).toEqual(untouched);
  });

  it('until the job is resumed with a catalog that tells the truth', async () => {
    const { world, stores, onlyNeighbour } = backedUp({ oldest: (now) => now - 60 * DAY });
    const { deletionJobId: id } = await world.close('acme');
    world.deploy({ resources: { files: bucket('files') }, exceptions: { vault: exception('aws-backup', '90d') } });
    expect((await world.actAndDrain(id, 'resume', { useCurrentCatalog: true })).state).toBe('VERIFIED');
    expect((await world.certificate(id)).exceptions).toMatchObject([{ name: 'vault', until: day(90) }]);
    expect(stores.dump()).toEqual(onlyNeighbour);
  });
});

describe('a backup exception', () => {
  it('closes when its expiry is seen; the re-checks run again, and only then is the id forgotten', async () => {
    const { world, stores, id, looks, onlyNeighbour } = await verified(backedUp());
    expect((await world.certificate(id)).exceptions).toEqual([
      {
        name: 'vault',
        kind: 'aws-backup',
        covers: ['files'],
        state: 'open',
        until: day(14),
        approvedBy: approval.approvedBy,
        because: approval.inaccessibleBecause,
      },
    ]);
    await world.pass(13 * DAY, DAY);
    expect(await world.certificate(id)).toMatchObject({ serial: 1, exceptions: [{ state: 'open' }] });
    await world.pass(30 * DAY, DAY);
    expect(await world.certificate(id)).toMatchObject({ serial: 2, exceptions: [{ state: 'closed', until: day(14) }] });
    expect((await world.act(id, 'reveal')).status).toBe(200);

    await world.pass(10 * DAY, DAY);
    expect(looks.filter(Boolean)).toEqual([1, 7, 14, 15, 21, 30, 44]);
    expect((await world.act(id, 'reveal')).status).toBe(410);
    expect(eventsOf(world, 'Exception overdue')).toEqual([]);
    expect(stores.dump()).toEqual(onlyNeighbour);
  });

  it('counts from when an unanswered delete can no longer land, since that may hide a stray write', async () => {
    const seeded = backedUp({ oldest: () => START + 10 * MINUTE });
    let erases = 0;
    seeded.stores.before = async (operation) => {
      if (operation === 'erase' && erases++ === 0) throw new Fault('timeout', 'No answer came.');
    };
    const id = await seeded.world.submit('acme');
    await seeded.world.pass(5 * MINUTE, MINUTE);
    const until = new Date(START + 14 * DAY + 17.5 * MINUTE).toISOString();
    expect((await seeded.world.certificate(id)).exceptions).toMatchObject([{ state: 'open', until }]);
    expect(seeded.stores.dump()).toEqual(seeded.onlyNeighbour);
    await seeded.world.pass(17 * DAY, DAY);
    expect((await seeded.world.certificate(id)).exceptions).toMatchObject([{ state: 'overdue' }]);
  });

  it('keeps its date when a later delete in the same store goes unanswered', async () => {
    const db = { kind: 'postgres', secret: 'eraser', verifySecret: 'reader', column: 'org' };
    const retain = { for: '30d', ...approval };
    const { world, stores, id, onlyNeighbour } = await verified(
      backedUp({
        resources: { files: { ...db, table: 'public.files' }, invoices: { ...db, table: 'public.invoices', retain } },
      }),
    );
    let erases = 0;
    stores.before = async (operation) => {
      if (operation === 'erase' && erases++ === 0) throw new Fault('timeout', 'No answer came.');
    };
    await world.pass(33 * DAY, DAY);
    expect(erases).toBeGreaterThan(1);
    expect((await world.certificate(id)).exceptions).toMatchObject([
      { name: 'vault', state: 'closed', until: day(14) },
    ]);
    expect(stores.dump()).toEqual(onlyNeighbour);
  });

  it('goes overdue while an old backup remains, and the re-checks count from when that is gone', async () => {
    const oldest = (now) => (now < START + 100 * DAY ? START - DAY : undefined);
    const { world, id, looks } = await verified(backedUp({ oldest }));
    await world.pass(14 * DAY, DAY);
    expect((await world.certificate(id)).exceptions).toMatchObject([{ state: 'open' }]);
    await world.pass(85 * DAY, DAY);
    expect(await world.certificate(id)).toMatchObject({ serial: 2, exceptions: [{ state: 'overdue' }] });
    expect(eventsOf(world, 'Exception overdue')).not.toEqual([]);

    await world.pass(30 * DAY, DAY);
    expect(await world.certificate(id)).toMatchObject({ serial: 3, exceptions: [{ state: 'closed' }] });
    expect((await world.act(id, 'reveal')).status).toBe(200);
    await world.pass(DAY, DAY);
    expect(looks.slice(-4)).toEqual([100, 101, 107, 130]);
    expect((await world.act(id, 'reveal')).status).toBe(410);
  });

  it.each([
    ['could not be listed', [{ kind: 'aws-backup', exception: 'vault', unverifiable: 'AccessDenied' }]],
    ['were not looked at', []],
  ])('does not close if the backups %s', async (_title, value) => {
    const { world, stores, id } = await verified(backedUp());
    Object.defineProperty(stores.backups, 'files', { value });
    await world.pass(20 * DAY, DAY);
    expect((await world.certificate(id)).exceptions).toMatchObject([{ state: 'overdue' }]);
  });

  it('does not close while a replica still has an old backup', async () => {
    const seeded = backedUp({ fields: { replicas: [{ bucket: 'files-dr' }] } });
    const old = { kind: 'aws-backup', exception: 'vault', what: 'a backup', oldestAt: START - DAY };
    seeded.stores.backups['files@files-dr'] = [old];
    const { world, id } = await verified(seeded);
    await world.pass(20 * DAY, DAY);
    expect((await world.job(id)).exceptions).toMatchObject([{ state: 'overdue', covers: ['files', 'files@files-dr'] }]);
  });

  it('D16: catches a restore on its last day, and starts again after the replay', async () => {
    const { world, stores, id, onlyNeighbour } = await verified(backedUp({ retention: '60d' }));
    await world.pass(60 * DAY, DAY);
    stores.put('files', 'acme/1');
    await world.pass(DAY, DAY);
    expect([(await world.job(id)).reason, await world.certificate(id)]).toEqual(['came-back', 410]);
    await world.actAndDrain(id, 'replay');
    expect((await world.certificate(id)).exceptions).toMatchObject([{ state: 'open', until: day(121) }]);
    expect(stores.dump()).toEqual(onlyNeighbour);
  });

  it('of a retained resource counts from when that is really erased', async () => {
    const { world, stores, id, onlyNeighbour } = await verified(
      backedUp({ fields: { retain: { for: '90d', ...approval } } }),
    );
    expect((await world.certificate(id)).exceptions).toMatchObject([
      { kind: 'retain', until: day(90) },
      { name: 'vault', until: day(104) },
    ]);
    await world.tenant('hold', { holdId: 'case-1' });
    await world.pass(120 * DAY, 10 * DAY);
    expect((await world.job(id)).exceptions[1]).toMatchObject({ state: 'open', until: day(134) });
    await world.tenant('release', { holdId: 'case-1' });
    await world.pass(13 * DAY, DAY);
    expect((await world.certificate(id)).exceptions).toMatchObject([{ name: 'vault', state: 'open', until: day(134) }]);
    await world.pass(DAY, DAY);
    expect((await world.certificate(id)).exceptions).toMatchObject([{ state: 'closed' }]);
    expect(stores.dump()).toEqual(onlyNeighbour);
  });

  it('gives no date for a resource that is attested and left alone, and lets the job finish', async () => {
    const { world, stores } = backedUp({ resources: { files: bucket('files'), logs: bucket('logs') } });
    stores.before = async (_operation, target) =>
      target === 'files' ? { status: 'unverifiable', why: 'MFA Delete is on.' } : undefined;
    const { deletionJobId: id } = await world.close('acme');
    await world.actAndDrain(id, 'attest', word('files'));
    await world.pass(31 * DAY, DAY);
    expect(await world.certificate(id)).toMatchObject({ serial: 1, exceptions: [{ kind: 'attested' }] });
    expect((await world.act(id, 'reveal')).status).toBe(410);
  });
});

describe('a declared exception', () => {
  const declared = () => verified(seededWorld({ exceptions: { tapes: exception('declared', '10d') } }));
  const tapes = async (world, id) => (await world.certificate(id)).exceptions.find(({ kind }) => kind === 'declared');

  it('closes only by attestation, and only after its date', async () => {
    const { world, id } = await declared();
    await world.pass(10 * DAY - HOUR, DAY);
    expect((await world.act(id, 'attest', word('tapes'))).body.code).toBe('nothing-to-attest');
    await world.pass(50 * DAY + HOUR, HOUR * 12);
    expect(await tapes(world, id)).toMatchObject({ state: 'overdue', until: day(10) });

    await world.actAndDrain(id, 'attest', word('tapes'));
    expect((await world.certificate(id)).exceptions).toMatchObject([
      { kind: 'declared', state: 'closed' },
      { kind: 'attested', name: 'tapes', approvedBy: 'operations' },
    ]);
    await world.pass(29 * DAY, DAY);
    expect((await world.act(id, 'reveal')).status).toBe(200);
    await world.pass(DAY, DAY);
    expect((await world.act(id, 'reveal')).status).toBe(410);
  });

  it('needs a new attestation after a replay', async () => {
    const { world, stores, id } = await declared();
    await world.pass(10 * DAY, DAY);
    await world.actAndDrain(id, 'attest', word('tapes'));
    stores.put('files', 'acme/1');
    await world.actAndDrain(id, 'replay');
    await world.pass(10 * DAY, DAY);
    expect(await tapes(world, id)).toMatchObject({ state: 'open', until: day(20) });
    await world.actAndDrain(id, 'attest', word('tapes'));
    expect((await tapes(world, id)).state).toBe('closed');
  });
});

describe('an object-lock exception', () => {
  const exceptions = { worm: exception('object-lock', '60d') };

  it('D2: is dated, the data is erased when the lock ends, and its backups count from then', async () => {
    const seeded = backedUp({ exceptions: { ...exceptions, vault: exception('aws-backup', '14d') } });
    lockFiles(seeded, START + 40 * DAY);
    const { world, stores, id, untouched, onlyNeighbour } = await verified(seeded);
    await world.pass(39 * DAY, DAY);
    expect(await world.certificate(id)).toMatchObject({
      serial: 1,
      resources: [{ result: 'excepted' }],
      exceptions: [
        { name: 'vault', until: day(54) },
        { name: 'worm', until: day(40) },
      ],
    });
    expect(stores.dump()).toEqual(untouched);

    await world.pass(DAY, DAY);
    expect(await world.certificate(id)).toMatchObject({
      serial: 2,
      resources: [{ result: 'absent' }],
      exceptions: [{ name: 'vault', state: 'open', until: day(54) }],
    });
    expect(stores.dump()).toEqual(onlyNeighbour);
  });

  it('follows a lock that is extended, until that passes what was approved', async () => {
    const seeded = seededWorld({ exceptions });
    const lock = lockFiles(seeded, START + 40 * DAY);
    const { world, id } = await verified(seeded);
    await world.pass(39 * DAY, DAY);
    lock.until = START + 60 * DAY;
    await world.pass(20 * DAY, DAY);
    expect(await world.certificate(id)).toMatchObject({ serial: 2, exceptions: [{ until: day(60) }] });
    lock.until = START + 80 * DAY;
    await world.pass(DAY, DAY);
    expect(await world.job(id)).toMatchObject({ state: 'BLOCKED', reason: 'locked' });
  });

  it.each([
    ['a longer lock', START + 61 * DAY],
    ['a legal hold', undefined],
  ])('does not cover %s', async (_title, until) => {
    const seeded = seededWorld({ exceptions });
    lockFiles(seeded, until);
    expect(await seeded.world.close('acme')).toMatchObject({ state: 'BLOCKED', reason: 'locked' });
  });

  it('D2: holds one real version of ten until its lock ends, whatever a lifecycle rule says', async () => {
    const real = await createBucket({ locking: true });
    const Key = 'acme/locked';
    const until = new Date(Math.floor(Date.now() / 1000) * 1000 + 2 * DAY);
    await times(9, (n) => real.put(`acme/${n}`));
    const { VersionId } = await real.put(Key, { ObjectLockMode: 'GOVERNANCE', ObjectLockRetainUntilDate: until });
    await real.put('acme-test/1');
    const expiry = { Expiration: { Days: 1 }, NoncurrentVersionExpiration: { NoncurrentDays: 1 } };
    await real.send('putBucketLifecycleConfiguration', {
      LifecycleConfiguration: { Rules: [{ ID: 'acme', Status: 'Enabled', Filter: { Prefix: 'acme/' }, ...expiry }] },
    });
    const neighbour = await real.contents('acme-test/');

    const world = await realWorld({ resources: { files: bucket('files', { bucket: real.name }) }, exceptions });
    const { deletionJobId: id } = await world.close('acme');
    await world.pass(1.5 * DAY, DAY / 2);
    expect(await world.certificate(id)).toMatchObject({
      resources: [{ result: 'excepted', deleted: 9 }],
      exceptions: [{ name: 'worm', state: 'open', until: until.toISOString() }],
    });
    expect(await real.contents('acme/')).toMatchObject([{ Key, VersionId }]);

    // The emulator's clock cannot skip a day, so its lock is cut short.
    const Retention = { Mode: 'GOVERNANCE', RetainUntilDate: new Date(Date.now() + 3000) };
    await real.send('putObjectRetention', { Key, VersionId, Retention, BypassGovernanceRetention: true });
    await sleep(3100);
    await world.pass(DAY, DAY);
    await world.drain();
    expect(await world.certificate(id)).toMatchObject({
      resources: [{ result: 'absent', deleted: 10 }],
      exceptions: [],
    });
    expect(await real.contents('acme/')).toEqual([]);
    expect(await real.contents('acme-test/')).toEqual(neighbour);
  });
});
