import { describe, expect, test } from 'vitest';
import { coverageCases, holding, scansOn, summary } from '../sql/coverage.js';
import { mistakeCases } from '../sql/mistakes.js';
import { usePostgres } from './fixture.js';

const createDatabase = usePostgres();

const UUID = '0a1b2c3d-0000-4000-8000-00000000abcd';

const { jobFor, findingsFor } = scansOn(createDatabase);

coverageCases(createDatabase);
mistakeCases(createDatabase, 'postgres');

describe('a declared table', () => {
  test.each([
    ['text', `'see /Acme/x'`],
    ['varchar(20)', `'acme'`],
    ['text', `repeat('acme-eu acmes ', 5000) || 'acme.'`],
    ['text[]', `'{x,acme}'`],
    ['json', `'{"a": ["acme"]}'`],
    ['jsonb', `'{"a": "line\\nacme"}'`],
    ['jsonb', `'{"acme": 1}'`],
    ['label', `'acme'`],
  ])('is searched in a column of %s that holds %s', async (type, value) => {
    const definition = `CREATE TYPE label AS ENUM ('acme'); ${holding(`body ${type}`, value, value, 'NULL')}`;
    expect(await findingsFor(definition)).toEqual(['id:it.body 2']);
  });

  test('is searched for a UUID in any spelling of its letters', async () => {
    const definition = holding('a uuid, b text, c uuid[]', `'${UUID}', upper('${UUID}'), '{${UUID}}'`);
    expect(await findingsFor(definition, undefined, { id: UUID })).toEqual(['id:it.a 1', 'id:it.b 1', 'id:it.c 1']);
  });

  test.each(['7', 'test'])('is searched for the common id %s only where a name says what it is', async (id) => {
    const columns = 'id text PRIMARY KEY, seats int, max_orgs int, note text, settings jsonb, user_id text';
    const row = `'${id}', 7, 7, 'our org ${id}, ${id}', '{"days": "${id}", "max_orgs": 7}', '${id}'`;
    expect(await findingsFor(holding(columns, row), undefined, { id })).toEqual([]);
    const named = 'org_id text, "orgIds" text[], path text, a jsonb, b jsonb, owner_id text, owner_type text';
    const values = `'${id}', '{1,${id}}', '/orgs/${id}/x', '{"orgId": "${id}"}', '{"org_ids": ["1", "${id}"]}', '${id}', 'Org'`;
    expect((await findingsFor(holding(named, values), undefined, { id })).sort()).toEqual(
      ['a', 'b', 'orgIds', 'org_id', 'owner_id', 'path'].map((column) => `id:it.${column} 1`),
    );
  });

  test("is searched for the tenant's keys only in columns named for their table", async () => {
    const columns = 'id int, max_projects int, item_id int, item_type text, project_id int';
    expect(await findingsFor(holding(columns, `1, 1, 1, 'Plan', 2`, `2, 1, 2, 'Project', NULL`))).toEqual([]);
    const named = 'item_id int, item_type text, project_ids int[], payload jsonb';
    expect(await findingsFor(holding(named, `1, 'App::Project', '{5,1}', '{"projectId": 1}'`))).toEqual([
      'id:it.item_id 1',
      'id:it.project_ids 1',
      'id:it.payload 1',
    ]);
  });

  test.each([(reader) => `REVOKE ALL ON it FROM ${reader}`, () => 'ALTER TABLE it ENABLE ROW LEVEL SECURITY'])(
    'is a finding if the verifier cannot read all of it',
    async (hide) => {
      const { db, job } = await jobFor(holding('body text', `'x'`));
      await db.sql(hide(db.reader));
      expect(summary(await job.scan())).toEqual(['denied:it']);
    },
  );

  test('is searched if it is a materialised view, filled or not', async () => {
    expect(await findingsFor('CREATE MATERIALIZED VIEW it AS SELECT id FROM orgs')).toEqual(['id:it.id 1']);
    expect(await findingsFor('CREATE MATERIALIZED VIEW it AS SELECT id FROM orgs WITH NO DATA')).toEqual([]);
  });
});

test("takes a value for a tenant's id only up to the longest that an id may be", async () => {
  const values = [127, 128, 129].map((length) => `repeat('a', ${length})`);
  const { job } = await jobFor(holding('tenant_id text', ...values), {});
  expect(await job.scan()).toMatchObject({ ownerless: 1 });
});

test('the names of schemas and partitions are searched, and partitions are read through their table', async () => {
  const { db, job } = await jobFor(
    `CREATE SCHEMA old_acme; CREATE SCHEMA old_acme_eu; CREATE TABLE it (tenant_id text, body text) PARTITION BY LIST (tenant_id);
    CREATE TABLE it_acme PARTITION OF it FOR VALUES IN ('acme'); CREATE TABLE rest PARTITION OF it DEFAULT;
    INSERT INTO it VALUES ('acme', ''), (NULL, 'acme')`,
    {},
  );
  await db.sql(`REVOKE ALL ON rest FROM ${db.reader}`);
  const report = await job.scan();
  expect([summary(report), report.items]).toEqual([['id:it.body 1', 'id:old_acme', 'id:it_acme'], 8]);
});

test('a large object that no row names is a finding', async () => {
  const definition = `${holding('body oid', `lo_from_bytea(0, 'a')`)} SELECT lo_from_bytea(0, 'b')`;
  expect(await findingsFor(definition)).toEqual(['pg_catalog.pg_largeobject 1']);
});

test('one stray row is found late in a large table, in bounded pages that start again if the table is rewritten', async () => {
  const { db, job } = await jobFor(
    `CREATE TABLE it (id int PRIMARY KEY, tenant_id text, body text);
    INSERT INTO it SELECT n, 'other', 'acme' FROM generate_series(1, 20000) n; INSERT INTO it VALUES (0, NULL, 'acme'); ANALYZE it`,
    {},
  );
  const reads = [];
  const onPage = async (page) => {
    if (reads.push(page.reads) === 3) await db.sql('CLUSTER it USING it_pkey');
  };
  expect(summary(await job.scan({ limit: 2000, onPage }))).toEqual(['id:it.body 1']);
  expect(Math.max(...reads)).toBeLessThan(2500);
});

test('the number of a partition is not taken for a tenant', async () => {
  const definition = `CREATE TABLE tenants (tenant_id text) PARTITION BY HASH (tenant_id);
    CREATE TABLE tenants_7 PARTITION OF tenants FOR VALUES WITH (MODULUS 8, REMAINDER 7); ${holding('n int', 1)}`;
  expect(await findingsFor(definition, undefined, { id: '7', more: { tenants: { table: 'tenants' } } })).toEqual([]);
});

test('searches a declared table with more columns and ids than one statement can select', async () => {
  const columns = Array.from({ length: 900 }, (_, n) => `c${n} text`).join(', ');
  const id = 'aaaaaaaa-0000-4000-8000-000000000001';
  expect(await findingsFor(holding(columns, `'nothing'`), undefined, { id })).toEqual([]);
});
