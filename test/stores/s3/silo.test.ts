import { randomUUID } from 'node:crypto';
import { S3 } from '@aws-sdk/client-s3';
import { describe, expect, test } from 'vitest';
import { checkCatalog } from '../../../lib/catalog/check.js';
import { DAY } from '../../../lib/core/duration.js';
import { s3Kind } from '../../../lib/stores/s3/kind.js';
import { sessionFor, wiredAccess, without } from '../aws-access.js';
import { conformance } from '../conformance.js';
import { coverage, drift, erase, HOME, inspect, subjectOf } from '../harness.js';
import { bucketExists, createBucket, replicateTo, s3Refusals, times } from './fixture.js';

const ABSENT = { status: 'absent' };
const present = (count) => ({ status: 'present', count });

function silos(config = {}) {
  const start = `s${randomUUID().slice(0, 8)}-`;
  const { wire, aws } = wiredAccess();
  const create = (id, options?) => createBucket({ name: start + id, ...options });
  return { start, wire, aws, create, config: { kind: 's3', bucket: `${start}{tenant}`, ...config } };
}

conformance('a bucket for each tenant', async () => {
  const store = silos();
  const buckets = new Map();
  // No bucket has a capital in its name, so that neighbour is pooled.
  const nameOf = (id) => (id === 'ACME' ? 'pooled' : id);
  return {
    ...store,
    async seed(id, count, mark) {
      const bucket = await store.create(nameOf(id));
      buckets.set(id, bucket);
      await times(count, (n) => bucket.put(`${mark}-${Math.floor(n / 3)}`));
    },
    dump: async (id) => ((await bucketExists(buckets.get(id).name)) ? buckets.get(id).contents() : []),
    tellsAbsent: true,
    faults: s3Refusals(store.wire),
  };
});

describe("a tenant's own bucket", () => {
  async function besideNeighbour(config?, options?) {
    const store = silos(config);
    const [mine, theirs] = [await store.create('acme', options), await store.create('acme-test')];
    for (const bucket of [mine, theirs]) await bucket.put('a');
    return { store, mine, theirs };
  }

  test('is present while it is empty, and absent once it is deleted', async () => {
    const { store, mine, theirs } = await besideNeighbour({}, { versioned: false });
    await mine.send('deleteObject', { Key: 'a' });
    expect(await inspect(store, 'acme')).toEqual(present(1));
    await mine.send('createMultipartUpload', { Key: 'big' });
    await erase(store, 'acme');
    expect(await bucketExists(mine.name)).toBe(false);
    expect(await inspect(store, 'acme')).toEqual(ABSENT);
    expect(await drift(store, 'acme')).toEqual([]);
    expect(await theirs.contents()).toHaveLength(1);
  });

  test('stays for as long as a locked version is in it', async () => {
    const { store, mine, theirs } = await besideNeighbour({}, { locking: true });
    const until = new Date(Math.ceil((Date.now() + DAY) / 1000) * 1000);
    const { VersionId } = await mine.put('kept', { ObjectLockMode: 'GOVERNANCE', ObjectLockRetainUntilDate: until });
    expect(await erase(store, 'acme')).toMatchObject({ deleted: 1 });
    expect(await inspect(store, 'acme')).toEqual({ status: 'locked', count: 1, until: until.getTime() });
    await mine.send('deleteObject', { Key: 'kept', VersionId, BypassGovernanceRetention: true });
    await erase(store, 'acme');
    expect([await bucketExists(mine.name), await bucketExists(theirs.name)]).toEqual([false, true]);
  });

  test.each(['Acme', 'a_b', 'a..b', 'x'.repeat(60), 'x-s3alias'])('is absent, unasked, for the id %s', async (id) => {
    const store = silos();
    expect(await inspect(store, id)).toEqual(ABSENT);
    expect(await erase(store, id)).toMatchObject({ deleted: 0 });
    expect(store.wire.requests).toEqual([]);
  });

  test('is found for an id in capitals under |lower', async () => {
    const { store, mine, theirs } = await besideNeighbour();
    await erase({ ...store, config: { kind: 's3', bucket: `${store.start}{tenant|lower}` } }, 'ACME');
    expect([await bucketExists(mine.name), await bucketExists(theirs.name)]).toEqual([false, true]);
  });

  const answering = (reply) => async (request, send) =>
    request.query['x-id'] === 'ListBuckets' ? send(request) : { headers: {}, ...reply };
  const DENIED = { statusCode: 403, body: '<Error><Code>AccessDenied</Code></Error>' };
  const MOVED = {
    statusCode: 301,
    headers: { 'x-amz-bucket-region': 'eu-west-1' },
    body: '<Error><Code>PermanentRedirect</Code></Error>',
  };

  test.each([
    ['denies', DENIED],
    ['redirects', MOVED],
  ])('is absent if a stranger has the name, whose bucket %s, though ours has a longer one', async (_, reply) => {
    const store = silos();
    await store.create('acme-test');
    store.wire.edit = answering(reply);
    expect(await inspect(store, 'acme')).toEqual(ABSENT);
    expect(await erase(store, 'acme')).toMatchObject({ deleted: 0 });
  });

  test("is not absent if it is the account's own and denies, and the error leaves its name out", async () => {
    const { store } = await besideNeighbour();
    store.wire.edit = answering(DENIED);
    await expect(inspect(store, 'acme')).rejects.toMatchObject({
      errorClass: 'access-denied',
      message: expect.stringContaining(`listing of ${store.start}{tenant}.`),
    });
  });

  test('blocks in another Region, unless a resource is there too', async () => {
    const store = silos();
    const CreateBucketConfiguration = { LocationConstraint: 'eu-west-1' };
    await new S3({ region: 'eu-west-1' }).createBucket({ Bucket: `${store.start}acme`, CreateBucketConfiguration });
    store.wire.edit = answering(MOVED);
    const why = expect.stringContaining('{tenant} is in eu-west-1, not us-east-1');
    expect(await inspect(store, 'acme')).toEqual({ status: 'unverifiable', why });
    expect(await inspect(store, 'acme', { peers: { eu: { ...store.config, region: 'eu-west-1' } } })).toEqual(ABSENT);
  });

  test('says so if a policy protects it from deletion', async () => {
    const { store, mine } = await besideNeighbour();
    store.wire.editPolicy = without('s3:DeleteBucket');
    await expect(erase(store, 'acme')).rejects.toMatchObject({
      retryable: false,
      message: expect.stringContaining('policy that protects'),
    });
    expect(await bucketExists(mine.name)).toBe(true);
  });

  test.each([
    ['the catalog names', (name) => ({ peers: { pool: { kind: 's3', bucket: name, prefix: 't/{tenant}/' } } })],
    ['noTenantData declares', (name) => ({ isDeclared: (match) => match.startsWith(`s3:${name}:`) })],
  ])('is never one that %s', async (what, optionsFor) => {
    const { store, mine } = await besideNeighbour();
    const found = await inspect(store, 'acme', optionsFor(mine.name));
    expect(found).toEqual({ status: 'unverifiable', why: expect.stringContaining(what) });
    expect(found.why).not.toContain('acme');
    await expect(erase(store, 'acme', optionsFor(mine.name))).rejects.toThrow(what);
    expect(await mine.contents()).toHaveLength(1);
  });

  test('has a replica that must be named, and that is deleted by itself', async () => {
    const { store, mine, theirs } = await besideNeighbour();
    const copy = await createBucket({ name: `dr-${mine.name}` });
    await replicateTo(mine, copy);
    await mine.put('b');
    expect(await drift(store, 'acme')).toMatchObject([{ match: `s3:${copy.name}` }]);
    const replica = `dr-${store.config.bucket}`;
    const named = { ...store, config: { ...store.config, replicas: [{ bucket: replica }] } };
    expect(await drift(named, 'acme')).toEqual([]);
    await erase(named, 'acme');
    expect(await inspect(named, 'acme', { replica })).toEqual(present(1));
    await erase(named, 'acme', { replica });
    expect(await Promise.all([mine, copy, theirs].map(({ name }) => bucketExists(name)))).toEqual([false, false, true]);
  });

  test("is never the CDK's", async () => {
    const { name, put, contents } = await createBucket({
      name: `cdk-${randomUUID().slice(0, 8)}-assets-${HOME.account}-x`,
    });
    await put('a');
    await expect(erase(silos({ bucket: '{tenant}' }), name)).rejects.toThrow('AWS or the CDK made');
    expect(await contents()).toHaveLength(1);
  });

  test("has a session that reaches no other tenant's bucket", async () => {
    const { store, theirs } = await besideNeighbour();
    const [place] = s3Kind.places(store.config);
    const client = new S3(
      await sessionFor(store.config, { place, access: 'erase', home: HOME, subject: subjectOf('acme') }),
    );
    for (const method of ['listObjectVersions', 'deleteObject', 'deleteBucket']) {
      await expect(client[method]({ Bucket: theirs.name, Key: 'a' })).rejects.toMatchObject({ name: 'AccessDenied' });
    }
  });

  test("has coverage that finds the id in another bucket's name", async () => {
    const store = silos();
    const id = `t${randomUUID().slice(0, 8)}`;
    for (const each of [id, `${id}-test`]) await store.create(each);
    expect(await coverage(store, id)).toMatchObject({ findings: [], own: { it: 1 } });
    await createBucket({ name: `logs-${id}` });
    const { findings } = await coverage(store, id, { limit: 50 });
    expect(findings).toMatchObject([{ examples: [`logs-${id}`], suggestion: { kind: 's3', bucket: 'logs-{tenant}' } }]);
  });
});

test.each([
  [{ bucket: 'files-{tenant}', prefix: 'a/{tenant}/' }, /prefix.*erased whole/],
  [{ bucket: 'Files_{tenant}' }, /must be the name of a bucket/],
  [{ bucket: 'files-*-{tenant}' }, /must be the name of a bucket/],
  [{ bucket: 'files-{tenant}-{env}' }, /braces|placeholder/],
  [{ bucket: 'files-{generation}' }, /has no \{tenant\}/],
  [{ bucket: '{0..9}-{tenant}' }, /cannot take a range/],
  [{ bucket: 'files-{rows.id}' }, /cannot hold a link/],
  [{ bucket: 'files-{tenant}', replicas: [{ bucket: 'files-{tenant}-dr' }] }, /could reach another tenant/],
  [{ bucket: 'files-{tenant}', replicas: [{ bucket: 'pool' }] }, /replicas.*needs prefix or key/],
])('the catalog refuses %j', (config, message) => {
  const rows = { kind: 'dynamodb', table: 'app', partitionKey: '{tenant}' };
  const policy = { gracePeriod: '30d', auditRetention: '2y' };
  expect(() => checkCatalog({ policy, resources: { rows, files: { kind: 's3', ...config } } })).toThrow(message);
});
