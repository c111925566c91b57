import { describe, expect, test } from 'vitest';
import { coverage } from '../harness.js';
import { createBucket, markAll, putAll, s3Fixture } from './fixture.js';

const inFolders = (config = {}) => s3Fixture({ config: { prefix: 't/{tenant}/', ...config } });
const examples = ({ findings }) => [...new Set(findings.flatMap((finding) => finding.examples))].sort();

describe('coverage of a bucket', () => {
  test('sees keys that have only an old version, a delete marker or an unfinished upload', async () => {
    const store = await inFolders();
    await putAll(store, ['t/acme/a', 't/acme/a', 't/other/a', 'old/acme/a']);
    await markAll(store, ['old/acme/a', 'marked/acme/a']);
    await store.bucket.send('createMultipartUpload', { Key: 'unfinished/acme/a' });
    const report = await coverage(store, 'acme', { limit: 2 });
    expect(report).toMatchObject({ items: 5, own: { it: 1 } });
    expect(examples(report)).toEqual(['marked/acme/a', 'old/acme/a', 'unfinished/acme/a']);
  });

  test('counts each key once while it lists ranges side by side, and finds one stray late in the bucket', async () => {
    const store = await inFolders();
    const keys = ['acme', 'b', 'c'].flatMap((id) => Array.from({ length: 2500 }, (_, n) => `t/${id}/${1000 + n}`));
    await markAll(store, [...keys, 'u/acme/stray']);
    await markAll(store, Array(1500).fill('t/b/2000'));
    const report = await coverage(store, 'acme', { limit: 50_000 });
    expect(report).toMatchObject({ items: 7501, own: { it: 2500 } });
    expect(examples(report)).toEqual(['u/acme/stray']);
    const prefixes = store.wire.requests.filter(({ query }) => 'versions' in query).map(({ query }) => query.prefix);
    expect(new Set(prefixes).size).toBeGreaterThan(2);
    expect(prefixes.length).toBeLessThanOrEqual(14);
  });

  test('judges a replica by the locators of every resource that is in that bucket', async () => {
    const replica = await createBucket();
    const store = await inFolders({ replicas: [{ bucket: replica.name, prefix: 'copies/{tenant}/' }] });
    await putAll(store, ['elsewhere/acme/a']);
    await putAll({ bucket: replica }, ['copies/acme/a', 'logs/acme/a', 't/acme/a']);
    const peers = { logs: { kind: 's3', bucket: replica.name, prefix: 'logs/{tenant}/' } };
    const report = await coverage(store, 'acme', { replica: replica.name, peers });
    expect(report.own).toEqual({ it: 1, logs: 1 });
    expect(report.findings).toMatchObject([
      { suggestion: { kind: 's3', bucket: replica.name, prefix: 't/{tenant}/' } },
    ]);
  });

  test("lets a folder's empty marker be, unless it has the tenant's name", async () => {
    const store = await inFolders({ prefix: 't/{tenant}/files/' });
    await putAll(store, ['t/acme/files/a', 't/acme-test/files/a', 'full/']);
    for (const key of ['t/', 't/acme/', 't/acme-test/', 'spare/'])
      await store.bucket.put(key, { Body: Buffer.alloc(0) });
    expect(examples(await coverage(store, 'acme'))).toEqual(['full/', 't/acme/']);
    const peers = { folder: { kind: 's3', bucket: store.bucket.name, key: 't/{tenant}/' } };
    expect(examples(await coverage(store, 'acme', { peers }))).toEqual(['full/']);
  });
});
