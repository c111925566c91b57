import { expect, test } from 'vitest';
import { mysqlKind } from '../../../lib/stores/mysql/kind.js';
import { toBytes, toText } from '../../../lib/stores/mysql/literals.js';
import { HOME } from '../harness.js';

const table = { kind: 'mysql', secret: 'writer', verifySecret: 'reader', table: 'app.t', column: 'c' } as const;

test.each(['orders', 'app.', 'app.*', '`app`.`t`'])('refuses the table name %s', (name) => {
  expect(mysqlKind.schema.safeParse({ ...table, table: name }).success).toBe(false);
});

test("names a table's finding, and looks for the backups that RDS keeps of it", () => {
  expect(mysqlKind.findingName(table)).toBe('mysql:app.t');
  expect(mysqlKind.backups(table, mysqlKind.places(table)[0])).toMatchObject({
    kinds: ['aws-backup', 'rds-snapshots'],
    of: { type: 'database', secret: 'reader' },
  });
});

test("the verifier is granted its own secret, and not the eraser's", () => {
  const [place] = mysqlKind.places(table);
  const granted = JSON.stringify(mysqlKind.statements(table, { place, access: 'inspect', home: HOME }));
  expect([granted.includes('secret:reader'), granted.includes('writer')]).toEqual([true, false]);
});

test.each(['61c3a9f09f9880', 'ff', 'c3', 'c3a9e28000fe', 'eda080', 'efbbbf61'])(
  'the bytes %s survive as text',
  (hex) => {
    expect(toBytes(JSON.parse(JSON.stringify(toText(Buffer.from(hex, 'hex'))))).toString('hex')).toBe(hex);
  },
);
