import { expect, test } from 'vitest';
import { editJson } from '../../backups/support.js';
import { coverage } from '../harness.js';
import { B, findings, N, row, S, sent, tableOf } from './fixture.js';

const BY_KEY = { partitionKey: 'TENANT#{tenant}' };
const isDeclared = (name) => name.includes(':CONFIG#');

test.each([
  ['a text', { note: S('for acme, only') }, { attribute: 'note', value: 'for {tenant}, only' }],
  ['a whole attribute', { owner: S('acme') }, { attribute: 'owner' }],
  ['bytes', { owner: B('acme') }, { attribute: 'owner' }],
  ['a map', { a: { M: { b: { M: { owner: S('T#acme') } } } } }, { attribute: 'a.b.owner', value: 'T#{tenant}' }],
  ['a set of one', { beta: { SS: ['acme'] } }, { attribute: 'beta', member: '{tenant}' }],
  ['a list', { beta: { L: [N('1'), S('acme')] } }, { attribute: 'beta', member: '{tenant}' }],
  ['a list of maps', { grants: { L: [{ M: { to: S('acme') } }] } }, undefined],
  ["a map's own keys", { limits: { M: { acme: { BOOL: true } } } }, undefined],
  ["an attribute's name", { acme: { BOOL: true } }, undefined],
  ["an index's partition key", { gsi: S('T#acme#1') }, { partitionKeyPrefix: 'T#{tenant}#', index: 'byTenant' }],
  ["an index's sort key", { at: S('T#acme#1') }, { sortKeyPrefix: 'T#{tenant}#', index: 'byTenant' }],
])('finds the id in %s of a declared item, and suggests what a locator can say', async (_, attributes, locator) => {
  const store = await tableOf(BY_KEY, [row('CONFIG#1', 'x', attributes)], { index: { gsi: 'S', at: 'S' } });
  const { table } = store.config;
  const report = await coverage({ ...store, config: { kind: 'dynamodb', table, ...BY_KEY } }, 'acme', { isDeclared });
  expect(report.findings.map(({ suggestion }) => suggestion)).toEqual([
    locator && { kind: 'dynamodb', table, ...locator },
  ]);
});

test('finds a numeric id where a field is named for it, digit for digit', async () => {
  const id = '9007199254740993';
  const store = await tableOf(BY_KEY, [
    row('CONFIG#1', 'x', { tenantIds: { NS: [id] } }),
    row('CONFIG#2', 'x', { tenantId: N('9007199254740992') }),
  ]);
  expect((await coverage(store, id, { isDeclared })).findings).toMatchObject([{ count: 1 }]);
});

test('does not take a set for the plain value that a locator tests, nor the reverse', async () => {
  const store = await tableOf({ attribute: 'org' }, [row('DOC#1', 'x', { org: { SS: ['acme'] } })]);
  expect(await findings(store, 'acme')).toEqual(['DOC#*']);
  await store.put([row('USER#1', 'x', { org: S('acme') })]);
  const byMember = { ...store, config: { ...store.config, member: '{tenant}' } };
  expect(await findings(byMember, 'acme')).toEqual(['USER#*']);
});

test('reads every segment of a large table consistently, and sizes its pages by the read units that DynamoDB reports', async () => {
  const store = await tableOf(
    BY_KEY,
    Array.from({ length: 400 }, (_, n) => row(`TENANT#t${n}`, 'x')),
  );
  const costs = [];
  store.wire.edit = editJson(
    () => true,
    (reply) =>
      reply.Table
        ? { Table: { ...reply.Table, TableSizeBytes: 1e9 } }
        : { ...reply, ConsumedCapacity: { CapacityUnits: costs[costs.push(reply.Count * 2) - 1] } },
  );
  expect(await coverage(store, 'acme', { limit: 40 })).toMatchObject({ items: 400, findings: [] });
  expect(Math.max(...costs.slice(1))).toBe(40);
  expect(new Set(sent(store, 'Scan').map(({ Segment, ConsistentRead }) => ConsistentRead && Segment))).toEqual(
    new Set([0, 1, 2, 3, 4, 5, 6, 7]),
  );
});
