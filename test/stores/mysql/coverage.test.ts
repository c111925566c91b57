import { expect, test } from 'vitest';
import { coverageCases, holding, scansOn, summary } from '../sql/coverage.js';
import { mistakeCases } from '../sql/mistakes.js';
import { numbers, useMysql } from './fixture.js';

const createDatabase = useMysql();
const { jobFor, findingsFor } = scansOn(createDatabase);

const UUID = '0a1b2c3d-0000-4000-8000-00000000abcd';

coverageCases(createDatabase);
mistakeCases(createDatabase, 'mysql');

test.each([
  ['char(20) CHARACTER SET latin1', `'é /Acme/x'`],
  ['longtext', `concat(repeat('acme-eu acmes ', 50000), 'acme.')`],
  ['varbinary(20)', `'ACME'`],
  ['json', `JSON_OBJECT('a', concat('line', char(10 USING ascii), 'acme'))`],
  [`enum('acme')`, `'acme'`],
  [`set('x', 'acme')`, `'x,acme'`],
])('a declared table is searched in a column of %s', async (type, value) => {
  expect(await findingsFor(holding(`body ${type}`, value, value, 'NULL'))).toEqual(['id:it.body 2']);
});

test('a declared table is searched for a UUID in binary and in capitals', async () => {
  const definition = holding('a binary(16), b char(36)', `X'${UUID.replaceAll('-', '')}', upper('${UUID}')`);
  expect(await findingsFor(definition, undefined, { id: UUID })).toEqual(['id:it.a 1', 'id:it.b 1']);
});

test('a common id, and a key, count only where a name says what they are', async () => {
  const unnamed = holding('seats int, note text, settings json', `7, 'our org 7', '{"days": "7", "max_projects": 1}'`);
  expect(await findingsFor(unnamed, undefined, { id: '7' })).toEqual([]);
  const named = holding('org_id int, a json, b json', `7, '{"orgId": 7}', '{"x": [{"projectId": 1}]}'`);
  expect((await findingsFor(named, undefined, { id: '7' })).sort()).toEqual([
    'id:it.a 1',
    'id:it.b 1',
    'id:it.org_id 1',
  ]);
});

test.each(['PRIMARY KEY', ''])('one stray row is found in bounded pages of a large table (%s)', async (key) => {
  const { job } = await jobFor(
    `CREATE TABLE it (id int ${key}, tenant_id text, body text);
    INSERT INTO it SELECT n, 'other', 'acme' FROM ${numbers(10_000)}; INSERT INTO it VALUES (10001, NULL, 'acme')`,
    {},
  );
  const reads = [];
  const report = await job.scan({ limit: 2000, onPage: (page) => reads.push(page.reads) });
  expect([summary(report), report.items]).toEqual([['id:it.body 1'], 10_007]);
  expect(Math.max(...reads)).toBeLessThan(3000);
});

test('the pages of a table without a key do not grow with it for ever', async () => {
  const { job } = await jobFor(`CREATE TABLE it AS SELECT n AS id, 'other' AS tenant_id FROM ${numbers(10_000)}`, {});
  const reads = [];
  const report = await job.scan({ limit: 100, onPage: (page) => reads.push(page.reads) });
  expect(report.items).toBe(10_006);
  expect(Math.max(...reads)).toBeLessThan(1300);
});
