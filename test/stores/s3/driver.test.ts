import { randomUUID } from 'node:crypto';
import { DeleteObjectCommand, ListObjectVersionsCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { describe, expect, onTestFinished, test } from 'vitest';
import { inBatches } from '../../../lib/core/batches.js';
import { systemClock } from '../../../lib/core/clock.js';
import { DAY } from '../../../lib/core/duration.js';
import { s3Kind } from '../../../lib/stores/s3/kind.js';
import { sessionFor, without } from '../aws-access.js';
import { conformance } from '../conformance.js';
import { drift, erase, HOME, inspect, NEVER, subjectOf, withEraser } from '../harness.js';
import { createBucket, replicateTo, s3Fixture, times } from './fixture.js';

conformance('a versioned bucket', () => s3Fixture());
conformance('a bucket without versions', () => s3Fixture({ versioned: false }));

/** A store in which `acme-test` must come through the test unchanged. */
async function besideNeighbour(options?) {
  const store = await s3Fixture(options);
  await store.seed('acme-test', 2);
  const before = await store.dump('acme-test');
  onTestFinished(async () => expect(await store.dump('acme-test')).toEqual(before));
  return store;
}

const editReplies = (applies, edit) => async (request, send) => {
  const reply = await send(request);
  return applies(request) ? { ...reply, ...edit(reply) } : reply;
};
const asks = (name) => (request) => name in request.query;

const XML_ENTITIES = { '&lt;': '<', '&gt;': '>', '&amp;': '&' };

/** The emulator ignores EncodingType. This encodes its listings as S3 does. */
const encodeListings = editReplies(
  ({ query }) => query['encoding-type'] === 'url',
  ({ body }) => ({
    body: body
      .replace(/(?<=<(Key|NextKeyMarker)>)[^<]*/g, (key) =>
        encodeURIComponent(key.replace(/&\w+;/g, (entity) => XML_ENTITIES[entity])).replaceAll('%20', '+'),
      )
      .replace('<IsTruncated>', '<EncodingType>url</EncodingType><IsTruncated>'),
  }),
);

describe('what there is to erase', () => {
  const AWKWARD = ['\u0001', 'a\rb', 'a\nb', '<', '&amp;', 'a+b', 'a%20b', 'a b', 'space ', 'folder/', '%', 'é😀'];

  async function forAwkwardKeys() {
    const store = await besideNeighbour();
    store.wire.edit = encodeListings;
    // In the emulator's IAM, * does not match a line feed, so these tests use the account's own credentials.
    return { ...store, aws: async (...grant) => ({ ...(await store.aws(...grant)), credentials: undefined }) };
  }

  test('D1: erases awkward keys among 997 plain ones', async () => {
    const store = await forAwkwardKeys();
    await times(997, (n) => store.bucket.put(`tenants/acme/plain-${n}`));
    for (const name of AWKWARD) await store.bucket.put(`tenants/acme/${name}`);

    expect(await erase(store, 'acme')).toMatchObject({ deleted: 997 + AWKWARD.length });
    expect(await store.dump('acme')).toEqual([]);
  });

  test('D1: pages on from an awkward key, of a version or of an upload', async () => {
    const store = await forAwkwardKeys();
    for (const name of AWKWARD) {
      await store.bucket.put(`tenants/acme/${name}`);
      await store.bucket.send('createMultipartUpload', { Key: `tenants/acme/${name}` });
    }
    expect(await erase(store, 'acme', { limit: 1 })).toMatchObject({ deleted: 2 * AWKWARD.length });
    expect(await store.dump('acme')).toEqual([]);
  });

  test('D4: erases markers, a key with 2,500 versions, null versions and uploads, near the request floor', async () => {
    const store = await besideNeighbour({ versioned: false });
    const { bucket } = store;
    await times(3, (n) => bucket.put(`tenants/acme/old-${n}`));
    await bucket.setVersioning('Enabled');
    await bucket.put('tenants/acme/old-0');
    // Each delete without a version id adds a marker, which is the quick way to a long history.
    const mark = (Objects) => bucket.send('deleteObjects', { Delete: { Objects, Quiet: true } });
    for (const half of [0, 750])
      await mark(Array.from({ length: 750 }, (_, n) => ({ Key: `tenants/acme/gone-${half + n}` })));
    await times(100, () => bucket.put('tenants/acme/hot'));
    await times(3, () => mark(Array(800).fill({ Key: 'tenants/acme/hot' })));
    const { UploadId } = await bucket.send('createMultipartUpload', { Key: 'tenants/acme/big' });
    await bucket.send('uploadPart', { Key: 'tenants/acme/big', UploadId, PartNumber: 1, Body: 'part' });
    expect(await inspect(store, 'acme')).toEqual({ status: 'present', count: 4005 });

    store.wire.requests.length = 0;
    expect(await erase(store, 'acme', { limit: 2000 })).toMatchObject({ deleted: 4005 });
    // Three for the upload and the lock, two for each page, and one for a range that ended short.
    expect(store.wire.requests).toHaveLength(3 + 2 * 5 + 1);
    expect(await store.dump('acme')).toEqual([]);
  });

  test('is not absent while only an upload is left', async () => {
    const store = await s3Fixture();
    await store.bucket.send('createMultipartUpload', { Key: 'tenants/acme/big' });
    expect(await inspect(store, 'acme')).toEqual({ status: 'present', count: 1 });
  });
});

describe('a large tenant', () => {
  const clock = { ...systemClock, sleep: async () => {} };
  const isBatch = asks('delete');
  const sizeOf = ({ body }) => body.match(/<Object>/g).length;

  /** Delete markers, which can be made a thousand at a time. */
  async function withMarkers(folders, each, options?) {
    const store = await besideNeighbour(options);
    const keys = folders.flatMap((folder) =>
      Array.from({ length: each }, (_, n) => ({ Key: `tenants/acme/${folder}/${String(n).padStart(4, '0')} ` })),
    );
    for (const Objects of inBatches(keys, 1000)) {
      await store.bucket.send('deleteObjects', { Delete: { Objects, Quiet: true } });
    }
    return store;
  }

  test.each([false, true])('is listed folder by folder, under its own session (Object Lock: %s)', async (locking) => {
    const store = await withMarkers(['a', 'b', 'c'], 2500, { locking });
    expect(await erase(store, 'acme', { limit: 3000 })).toMatchObject({ deleted: 7500 });
    const prefixes = store.wire.requests.filter(asks('versions')).map(({ query }) => query.prefix);
    expect(new Set(prefixes.filter((prefix) => prefix.endsWith('/')))).toEqual(
      new Set(['', 'a/', 'b/', 'c/'].map((folder) => `tenants/acme/${folder}`)),
    );
    expect(await store.dump('acme')).toEqual([]);
  });

  test('is deleted in half as many batches at once after a SlowDown', async () => {
    const store = await withMarkers(['a'], 9999);
    const seen = { batches: 0, inFlight: 0, mostInFlight: 0 };
    store.wire.edit = async (request, send) => {
      if (!isBatch(request)) return send(request);
      if (++seen.batches <= 10) return { statusCode: 503, headers: {}, body: '<Error><Code>SlowDown</Code></Error>' };
      seen.mostInFlight = Math.max(seen.mostInFlight, ++seen.inFlight);
      return send(request).finally(() => seen.inFlight--);
    };
    expect(await erase(store, 'acme', { limit: 10_000, clock })).toMatchObject({ deleted: 9999 });
    expect(seen.batches).toBe(20);
    expect(seen.mostInFlight).toBeLessThanOrEqual(5);
    expect(await store.dump('acme')).toEqual([]);
  });

  test('is not given up on while S3 takes a batch at each try', async () => {
    const store = await withMarkers(['a'], 7500);
    let mayPass = true;
    const sleep = async () => {
      mayPass = true;
    };
    store.wire.edit = async (request, send) => {
      if (!isBatch(request)) return send(request);
      if (!mayPass) return { statusCode: 503, headers: {}, body: '<Error><Code>SlowDown</Code></Error>' };
      mayPass = false;
      return send(request);
    };
    expect(await erase(store, 'acme', { limit: 10_000, clock: { ...clock, sleep } })).toMatchObject({ deleted: 7500 });
    expect(await store.dump('acme')).toEqual([]);
  });

  test.each([
    ['may be locked', { locking: true }, 'a', 1000],
    ['may await replication', { config: { replicas: [{ bucket: 'elsewhere' }] } }, 'a', 1000],
    ['cannot be named in a batch', {}, 'a\u0085', 1000],
    ['need no request of their own', {}, 'a', 2500],
  ])('has pages that fit in an invocation, if its versions %s', async (_, options, folder, most) => {
    const store = await withMarkers([folder], 2500, options);
    const asData = editReplies(asks('versions'), ({ body }) => ({
      body: body.replaceAll('DeleteMarker>', 'Version>'),
    }));
    store.wire.edit = async (request, send) =>
      request.method === 'HEAD' ? { statusCode: 200, headers: {}, body: '' } : asData(request, send);
    const { size } = await withEraser(store, 'acme', (eraser) => eraser.list(undefined, 100_000, NEVER));
    // Less the version at which the listing stands.
    expect([most - 1, most]).toContain(size);
  });

  test('loses no version when pages end early, among ranges that were listed side by side', async () => {
    const store = await withMarkers(['a', 'b', 'c'], 2500, { locking: true });
    // Only the later folders seem to hold data, so the walk is already wide when it meets them.
    store.wire.edit = editReplies(asks('versions'), ({ body }) => ({
      body: body.replace(/<DeleteMarker>(.*?)<\/DeleteMarker>/g, (marker, fields) =>
        fields.includes('acme/a/') ? marker : `<Version>${fields}</Version>`,
      ),
    }));
    expect(await erase(store, 'acme', { limit: 10_000 })).toMatchObject({ deleted: 7500 });
    expect(await store.dump('acme')).toEqual([]);
  });

  test('has only the slowed keys of a batch sent again', async () => {
    const store = await withMarkers(['a'], 10);
    store.wire.edit = async (request, send) => {
      if (!isBatch(request) || sizeOf(request) === 1) return send(request);
      const [object, fields] = /<Object>(.*?)<\/Object>/.exec(request.body);
      const rest = (await store.dump('acme')).filter(({ VersionId }) => !object.includes(VersionId));
      await store.bucket.send('deleteObjects', {
        Delete: { Objects: rest.map(({ Key, VersionId }) => ({ Key, VersionId })) },
      });
      const body = `<DeleteResult><Error>${fields}<Code>SlowDown</Code></Error></DeleteResult>`;
      return { statusCode: 200, headers: {}, body };
    };
    expect(await erase(store, 'acme', { clock })).toMatchObject({ deleted: 10 });
    expect(store.wire.requests.filter(isBatch).map(sizeOf)).toEqual([10, 1]);
    expect(await store.dump('acme')).toEqual([]);
  });
});

describe('versions that S3 will not delete', () => {
  const until = new Date(Math.ceil((Date.now() + 30 * DAY) / 1000) * 1000);
  const retained = { ObjectLockMode: 'GOVERNANCE', ObjectLockRetainUntilDate: until };

  async function tenWithOne(lock, options = { locking: true }) {
    const store = await besideNeighbour(options);
    await store.seed('acme', 9);
    const { VersionId } = await store.bucket.put('tenants/acme/kept', lock);
    return { store, VersionId };
  }

  /** Takes one version out of the batch, and reports it inside the 200. */
  const refuseInBatch = (VersionId, code) => async (request, send) => {
    if (!asks('delete')(request)) return send(request);
    const error = `<Error><Key>tenants/acme/kept</Key><VersionId>${VersionId}</VersionId><Code>${code}</Code></Error>`;
    return { statusCode: 200, headers: {}, body: `<DeleteResult>${error}</DeleteResult>` };
  };

  test('D2: leaves a locked version, and says until when', async () => {
    const { store, VersionId } = await tenWithOne(retained);
    expect(await inspect(store, 'acme')).toEqual({ status: 'present', count: 9 });
    expect(await erase(store, 'acme', { limit: 3 })).toMatchObject({ deleted: 9 });
    expect(await store.dump('acme')).toMatchObject([{ VersionId }]);
    expect(await inspect(store, 'acme')).toEqual({ status: 'locked', count: 1, until: until.getTime() });

    const clock = { ...systemClock, now: () => until.getTime() };
    expect(await inspect(store, 'acme', { clock })).toEqual({ status: 'present', count: 1 });
  });

  test.each([2, 1000])('keeps what hides a locked version until the lock ends, in pages of %i', async (limit) => {
    const { store, VersionId } = await tenWithOne(retained);
    const Key = 'tenants/acme/kept';
    await times(5, () => store.bucket.send('deleteObject', { Key }));
    await store.bucket.put(Key);
    for (const name of ['file-0', 'kept-not', 'never']) {
      await store.bucket.send('deleteObject', { Key: `tenants/acme/${name}` });
    }

    await erase(store, 'acme', { limit });
    await expect(store.bucket.send('getObject', { Key })).rejects.toMatchObject({ name: 'NoSuchKey' });
    expect((await store.dump('acme')).map((entry) => entry.Key)).toEqual(Array(7).fill(Key));
    expect(await inspect(store, 'acme')).toEqual({ status: 'locked', count: 1, until: until.getTime() });

    await store.bucket.send('deleteObject', { Key, VersionId, BypassGovernanceRetention: true });
    expect(await inspect(store, 'acme')).toEqual({ status: 'present', count: 6 });
    await erase(store, 'acme', { limit });
    expect(await store.dump('acme')).toEqual([]);
  });

  test.each([2, 1000])('an overwritten, locked version never becomes current, in pages of %i', async (limit) => {
    const { store, VersionId } = await tenWithOne(retained);
    const Key = 'tenants/acme/kept';
    await times(3, () => store.bucket.put(Key));
    const current = new Set();
    store.wire.edit = async (request, send) => {
      const reply = await send(request);
      current.add((await store.bucket.send('headObject', { Key }).catch(() => undefined))?.VersionId);
      return reply;
    };

    expect(await erase(store, 'acme', { limit })).toMatchObject({ deleted: 12 });
    expect(current).not.toContain(VersionId);
    await erase(store, 'acme', { limit });
    expect(await store.dump('acme')).toMatchObject([{ VersionId, IsLatest: false }, { Key }]);
    expect(await inspect(store, 'acme')).toEqual({ status: 'locked', count: 1, until: until.getTime() });

    await store.bucket.send('deleteObject', { Key, VersionId, BypassGovernanceRetention: true });
    await erase(store, 'acme', { limit });
    expect(await store.dump('acme')).toEqual([]);
  });

  test('D2: gives no date under a legal hold, and remembers it across pages', async () => {
    const { store } = await tenWithOne({ ObjectLockLegalHoldStatus: 'ON' });
    await store.bucket.put('tenants/acme/last', retained);
    await erase(store, 'acme');
    store.wire.edit = editReplies(
      (request) => asks('versions')(request) && !request.query['key-marker'],
      ({ body }) => {
        const [first, id] = /<Version>.*?<VersionId>(.*?)<.*?<\/Version>/.exec(body);
        const next = `<NextKeyMarker>tenants/acme/kept</NextKeyMarker><NextVersionIdMarker>${id}</NextVersionIdMarker>`;
        return { body: `<ListVersionsResult><IsTruncated>true</IsTruncated>${next}${first}</ListVersionsResult>` };
      },
    );
    expect(await inspect(store, 'acme')).toEqual({ status: 'locked', count: 2, until: undefined });
  });

  test('D2: gives no date under an event hold', async () => {
    const { store } = await tenWithOne(retained);
    await erase(store, 'acme');
    store.wire.edit = editReplies(asks('retention'), ({ body }) => ({
      body: body.replace('<Mode>', '<EventHold>ON</EventHold><Mode>'),
    }));
    expect(await inspect(store, 'acme')).toEqual({ status: 'locked', count: 1, until: undefined });
  });

  test.each([
    ['AccessDenied', true, 'access-denied'],
    ['AccessDenied', false, 'access-denied'],
    ['InternalError', false, 'unavailable'],
    ['SlowDown', false, 'throttled'],
  ])('D2: %s for an unlocked version inside a 200 is a fault (Object Lock: %s)', async (code, locking, errorClass) => {
    const { store, VersionId } = await tenWithOne({}, { locking });
    store.wire.edit = refuseInBatch(VersionId, code);
    await expect(erase(store, 'acme')).rejects.toMatchObject({
      errorClass,
      message: expect.not.stringContaining('acme'),
    });
    expect(await inspect(store, 'acme')).toMatchObject({ status: 'present' });
  });

  test('stops at MFA Delete with the fix, but only while there is something to delete', async () => {
    const store = await s3Fixture();
    await store.seed('acme', 1);
    store.wire.edit = editReplies(asks('versioning'), ({ body }) => ({
      body: body.replace('<Status>', '<MfaDelete>Enabled</MfaDelete><Status>'),
    }));
    expect(await inspect(store, 'acme')).toEqual({
      status: 'unverifiable',
      why: expect.stringMatching(/MFA Delete.*turn it off/),
    });
    expect(await inspect(store, 'other')).toEqual({ status: 'absent' });
  });
});

describe('replicas', () => {
  async function replicated() {
    const replica = await createBucket();
    const store = await besideNeighbour({ config: { replicas: [{ bucket: replica.name }] } });
    await replicateTo(store.bucket, replica);
    await store.seed('acme', 4);
    return { store, replica };
  }

  test('D13: erases and verifies a replica by itself', async () => {
    const { store, replica } = await replicated();
    await replica.put('tenants/acme-test/copy');
    const neighbour = await replica.contents('tenants/acme-test/');
    const there = { replica: replica.name };

    await erase(store, 'acme');
    expect(await inspect(store, 'acme')).toEqual({ status: 'absent' });
    expect(await inspect(store, 'acme', there)).toEqual({ status: 'present', count: 4 });
    await erase(store, 'acme', there);
    expect(await inspect(store, 'acme', there)).toEqual({ status: 'absent' });
    expect(await replica.contents()).toEqual(neighbour);
  });

  test('waits for a version that has yet to reach the replica', async () => {
    const { store } = await replicated();
    store.wire.edit = editReplies(
      ({ method }) => method === 'HEAD',
      ({ headers }) => ({ headers: { ...headers, 'x-amz-replication-status': 'PENDING' } }),
    );
    await expect(erase(store, 'acme')).rejects.toMatchObject({
      retryable: true,
      message: expect.stringContaining('replicated'),
    });
    expect(await store.dump('acme')).toHaveLength(4);

    const clock = { ...systemClock, now: () => Date.now() + 2 * DAY };
    expect(await erase(store, 'acme', { clock })).toMatchObject({ deleted: 4 });
  });

  test('repeats a page, although S3 answers 403 when asked about a version that is gone', async () => {
    const { store } = await replicated();
    const neighbour = await store.dump('acme-test');
    store.wire.edit = async (request, send) => {
      const reply = await send(request);
      return request.method === 'HEAD' && reply.statusCode === 404 ? { ...reply, statusCode: 403 } : reply;
    };
    const from = await withEraser(store, 'acme', async (eraser) => {
      const first = await eraser.list(undefined, 2, NEVER);
      await first.erase(NEVER);
      await (await eraser.list(first.next, 2, NEVER)).erase(NEVER);
      return first.next;
    });
    await erase(store, 'acme', { from });
    await erase(store, 'acme');
    expect(await store.dump('acme')).toEqual([]);
    expect(await store.dump('acme-test')).toEqual(neighbour);
  });

  test('reports a replica that the catalog lacks, or names with another prefix', async () => {
    const { store, replica } = await replicated();
    const naming = (replicas) => drift({ ...store, config: { ...store.config, replicas } }, 'acme');
    const unnamed = [{ match: `s3:${replica.name}`, why: expect.stringContaining('replicas') }];
    expect(await naming([{ bucket: replica.name }])).toEqual([]);
    expect(await naming([])).toEqual(unnamed);
    expect(await naming([{ bucket: replica.name, prefix: 'copies/{tenant}/' }])).toEqual(unnamed);

    await replicateTo(store.bucket, replica, 'logs/');
    expect(await naming([])).toEqual([]);
  });
});

describe('where the bucket is', () => {
  test('a bucket in another Region is left alone, and the error says which', async () => {
    const store = await besideNeighbour();
    await store.seed('acme', 1);
    store.wire.edit = editReplies(
      () => true,
      () => ({
        statusCode: 301,
        headers: { 'x-amz-bucket-region': 'eu-west-1' },
        body: '<Error><Code>PermanentRedirect</Code></Error>',
      }),
    );
    const why = expect.stringMatching(/is in eu-west-1, not us-east-1. Give it region: eu-west-1/);
    expect(await inspect(store, 'acme')).toEqual({ status: 'unverifiable', why });
    await expect(erase(store, 'acme')).rejects.toMatchObject({ message: why, retryable: false });
    expect(await store.dump('acme')).toHaveLength(1);
  });

  const role = (name) => `arn:aws:iam::111122223333:role/${name}`;
  test.each([
    [HOME.account, {}],
    ['111122223333', { roleArn: role('erase'), verifyRoleArn: role('read') }],
  ])("every request expects the role's account, %s, to own it", async (account, config) => {
    const store = await besideNeighbour({ locking: true, config });
    await store.seed('acme', 2);
    await store.bucket.send('createMultipartUpload', { Key: 'tenants/acme/big' });
    for (const step of [inspect, drift, erase]) await step(store, 'acme');
    const owners = store.wire.requests.map(({ headers }) => headers['x-amz-expected-bucket-owner']);
    expect(new Set(owners)).toEqual(new Set([account]));

    store.wire.editPolicy = without('s3:ListBucketVersions');
    await expect(inspect(store, 'acme')).rejects.toThrow(`If account ${account} does not own it`);
  });
});

describe('permissions', () => {
  test("a role's policy holds no character that IAM refuses, and still reaches the tenant", async () => {
    const store = await s3Fixture({ config: { prefix: '顧客😀/é/{tenant}/' } });
    for (const tenant of ['acme', 'acme-test']) await store.bucket.put(`顧客😀/é/${tenant}/a`);
    const [place] = s3Kind.places(store.config);
    const granted = JSON.stringify(s3Kind.statements(store.config, { place, access: 'erase', home: HOME }));
    expect(granted).toMatch(/^[ -ÿ]+$/);
    expect(granted).toContain('/*/é/*/*');
    await erase(store, 'acme');
    expect(await store.bucket.contents()).toMatchObject([{ Key: '顧客😀/é/acme-test/a' }]);
  });

  test("a session reaches no other tenant, and an inspector's changes nothing", async () => {
    const store = await besideNeighbour();
    await store.seed('acme', 1);
    const [[own], [other]] = [await store.dump('acme'), await store.dump('acme-test')];
    const [place] = s3Kind.places(store.config);
    const as = async (access) =>
      new S3Client(await sessionFor(store.config, { place, access, home: HOME, subject: subjectOf('acme') }));
    const [eraser, inspector] = [await as('erase'), await as('inspect')];
    const Bucket = store.bucket.name;
    const remove = ({ Key, VersionId }) => new DeleteObjectCommand({ Bucket, Key, VersionId });

    for (const [client, command] of [
      [eraser, remove(other)],
      [eraser, new ListObjectVersionsCommand({ Bucket, Prefix: 'tenants/acme' })],
      [inspector, remove(own)],
      [inspector, new PutObjectCommand({ Bucket, Key: own.Key, Body: '' })],
    ]) {
      await expect(client.send(command)).rejects.toMatchObject({ name: 'AccessDenied' });
    }
  });

  test.each(['erase', 'inspect'])('every action granted to %s is needed', async (access) => {
    const replicas = [{ bucket: `replica-${randomUUID()}` }];
    const store = await besideNeighbour({ locking: true, config: { replicas } });
    await store.bucket.put('tenants/acme/kept', {
      ObjectLockMode: 'COMPLIANCE',
      ObjectLockRetainUntilDate: new Date(Date.now() + DAY),
    });
    const run = async () => {
      await store.seed('acme', 1);
      await store.bucket.send('createMultipartUpload', { Key: 'tenants/acme/big' });
      return access === 'erase' ? erase(store, 'acme') : [await inspect(store, 'acme'), await drift(store, 'acme')];
    };
    await run();

    const [place] = s3Kind.places(store.config);
    const granted = s3Kind.statements(store.config, { place, access, home: HOME }).flatMap(({ actions }) => actions);
    // S3 documents DeleteObjects as needing s3:DeleteObject. The emulator asks only for s3:DeleteObjectVersion.
    for (const action of granted.filter((each) => each !== 's3:DeleteObject')) {
      store.wire.editPolicy = without(action);
      await expect(run(), action).rejects.toMatchObject({ errorClass: 'access-denied' });
    }
  });
});
