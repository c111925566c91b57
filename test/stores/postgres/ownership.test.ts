import { expect, test } from 'vitest';
import { ownershipCases } from '../sql/ownership.js';
import { productOn, saying } from '../sql/product.js';
import { usePostgres } from './fixture.js';

const createDatabase = usePostgres();
const product = productOn(createDatabase);

const DOCS = `CREATE TABLE docs (id int PRIMARY KEY, tenant_id text); INSERT INTO docs VALUES (1, 'acme'), (2, 'other');`;

ownershipCases(createDatabase);

test.each([
  ['a schema', 'CREATE SCHEMA ws_acme', 'ws_acme.people', 'ws_acme.people'],
  ['a table', '', 'people_acme', 'public.people_acme'],
])('%s that is named after the tenant blocks, and the job does not repeat the id', async (_, schema, table, name) => {
  const definition = `${DOCS} ${schema}; CREATE TABLE ${table} (name text); INSERT INTO ${table} VALUES ('Ada')`;
  const app = await product(definition, { docs: {} });
  const job = await app.blocked();
  expect(job.obstacles).toMatchObject([{ reason: 'drift', name: `postgres:${name}` }]);
  expect(JSON.stringify(await app.world.job(job.deletionJobId))).not.toContain('acme');
});

test('{tenant} in the name of a table is refused, since it would cover nothing', async () => {
  await expect(product(DOCS, { people: { table: 'ws_{tenant}.people' } })).rejects.toThrow(
    'people.table: has {tenant}',
  );
});

test.each([
  ['citext', 'CREATE EXTENSION citext'],
  ['text COLLATE loose', `CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false)`],
])('an id in another letter case blocks in a column of %s', async (type, setup) => {
  const definition = `${setup}; CREATE TABLE t (tenant_id ${type}); INSERT INTO t VALUES ('acme'), ('Acme'), ('other')`;
  const job = await (await product(definition, { t: {} })).blocked();
  expect(job.detail).toEqual(saying('1 row of public.t', 'letter case'));
});

test.each(['oid', 'lo'])('a large object in a column of %s blocks until it is unlinked', async (type) => {
  const app = await product(
    `CREATE EXTENSION lo; CREATE TABLE files (tenant_id text, body ${type});
      INSERT INTO files VALUES ('acme', lo_from_bytea(501, 'a')), ('other', lo_from_bytea(502, 'b'))`,
    { files: {} },
  );
  const job = await app.blocked();
  expect(job.detail).toEqual(saying('1 row of public.files', 'large object'));
  await app.db.sql(`SELECT lo_unlink(501); UPDATE files SET body = NULL WHERE tenant_id = 'acme'`);
  expect(await app.fix(job, {})).toBe('files(other,502)');
  expect(await app.db.sql('SELECT oid FROM pg_largeobject_metadata')).toEqual([{ oid: 502 }]);
});
