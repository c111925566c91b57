import { expect, test } from 'vitest';
import { postgresKind } from '../../../lib/stores/postgres/kind.js';
import { HOME } from '../harness.js';

const table = { kind: 'postgres', secret: 'writer', verifySecret: 'reader', table: 'public.t' } as const;
const retain = { for: '7y', approvedBy: 'finance', inaccessibleBecause: 'Only tax reads it.' };
const peers = {
  parent: { ...table, table: 'public.p', column: 'c' },
  silo: { ...table, table: undefined, schema: 'ws_{tenant}' },
  kept: { ...table, table: 'public.kept', column: 'c', retain },
};

test.each([
  [{}, 'table'],
  [{ column: 'c', through: 'parent' }, 'through'],
  [{ through: 'public.p' }, 'through'],
  [{ through: 'parent', secret: 'another' }, 'through'],
  [{ through: 'parent', retain }, 'through'],
  [{ through: 'parent', value: '{tenant}' }, 'value'],
  [{ column: 'c', foreignKey: 'k' }, 'foreignKey'],
  [{ column: 'c', verifySecret: 'writer' }, 'verifySecret'],
  [{ table: undefined, column: 'c' }, 'table'],
  [{ member: '{tenant}' }, 'member'],
  [{ column: 'c', member: '{tenant}', set: { name: null } }, 'set'],
  [{ schema: 'ws_{tenant}' }, 'table'],
  [{ table: undefined, schema: 'ws_{parent.name}' }, 'schema'],
  [{ through: 'silo' }, 'through'],
  [{ column: 'other', table: 'public.kept' }, 'table'],
])('refuses %j, blaming %s', (fields, field) => {
  expect(postgresKind.problems({ ...table, ...fields }, peers, 'text')).toMatchObject([{ field }]);
});

test.each(['orders', 'public."Order"', '"public".t', 'public.'])('refuses the table name %s', (name) => {
  expect(postgresKind.schema.safeParse({ ...table, table: name }).success).toBe(false);
});

test("the verifier is granted its own secret, and not the eraser's", () => {
  const [place] = postgresKind.places(table);
  const granted = JSON.stringify(postgresKind.statements(table, { place, access: 'inspect', home: HOME }));
  expect(granted).toContain('secret:reader');
  expect(granted).not.toContain('writer');
});

test('resources with one secret may not name different databases', () => {
  const stated = { parent: { ...peers.parent, host: 'db.internal', port: 5432, dbname: 'app' } };
  const problems = (fields) => postgresKind.problems({ ...table, column: 'c', ...fields }, stated, 'text');
  expect(problems({ port: '5432', dbname: 'app' })).toEqual([]);
  expect(problems({ dbname: 'billing' })).toMatchObject([{ field: 'dbname' }]);
  expect(problems({ dbname: 'billing', secret: 'another' })).toEqual([]);
});

test.each([{ host: 'postgres://db' }, { host: 'db:5432' }, { port: 0 }, { port: 'pg' }])('refuses %j', (address) => {
  expect(postgresKind.schema.safeParse({ ...table, ...address }).success).toBe(false);
});
