// A billing product's shape: 130 tables of which most have a tenant column, some 450 foreign keys, trees, users whom
// two tenants share, and a polymorphic history.

const TABLES = 124;
const TENANTS = [1, 2, 3].map((n) => `00000000-0000-4000-8000-00000000000${n}`);
/** These have no tenant column, and belong to whoever has their first parent. */
const isIndirect = (n: number) => n % 40 === 39;
const isTree = (n: number) => n % 25 === 3;
const LETTERS = 'bcfgklmnprtv';
/** A digit is no part of a name, to `discover`. */
const typeOf = (n: number) => `Part${LETTERS[Math.floor(n / LETTERS.length)]}${LETTERS[n % LETTERS.length]}`;
const nameOf = (n: number) => `${typeOf(n).toLowerCase()}s`;
const keyTo = (n: number) => `${typeOf(n).toLowerCase()}_id`;
const numbers = Array.from({ length: TABLES }, (_, n) => n);
/** Early tables are referred to by many, as customers and invoices are. */
const parentsOf = (n: number) =>
  [...new Set([Math.floor(n / 2), n % 7, Math.floor(n / 5)])].filter((parent) => parent < n && !isIndirect(parent));
const idOf = (table: string, n: string) => `md5('${table}' || org.id || ${n})::uuid`;
const each = (rows: number) => `FROM generate_series(1, ${rows}) n, organizations org ORDER BY n`;

function part(n: number, rows: number) {
  const name = nameOf(n);
  const references = [
    ...(isIndirect(n) ? [] : [['organization_id', 'organizations', 'org.id']]),
    ...parentsOf(n)
      .slice(0, isIndirect(n) ? 1 : undefined)
      .map((parent) => [keyTo(parent), nameOf(parent), idOf(nameOf(parent), `(n * 7 % ${rows} + 1)`)]),
    ...(isTree(n) ? [['parent_id', name, `CASE WHEN n > 3 THEN ${idOf(name, 'n / 4')} END`]] : []),
  ];
  const columns = references.map(([column, , value]) => `${value} AS ${column}`);
  return [
    `CREATE TABLE ${name} AS SELECT ${idOf(name, 'n')} AS id, ${columns.join(', ')}, 'Item ' || n AS label ${each(rows)}`,
    `ALTER TABLE ${name} ADD PRIMARY KEY (id), ALTER ${references[0][0]} SET NOT NULL`,
    ...references.map(
      ([column, parent]) =>
        `CREATE INDEX ON ${name} (${column}); ALTER TABLE ${name} ADD FOREIGN KEY (${column}) REFERENCES ${parent}`,
    ),
  ];
}

function database(rowsOfTenant: number) {
  const rows = Math.max(2, Math.round(rowsOfTenant / (TABLES + 5)));
  return [
    `CREATE TABLE organizations (id uuid PRIMARY KEY); INSERT INTO organizations VALUES ('${TENANTS.join("'), ('")}')`,
    `CREATE TABLE users AS SELECT ${idOf('users', 'n')} AS id ${each(rows)}; ALTER TABLE users ADD PRIMARY KEY (id)`,
    `CREATE TABLE memberships (organization_id uuid NOT NULL REFERENCES organizations,
      user_id uuid NOT NULL REFERENCES users, PRIMARY KEY (organization_id, user_id)); CREATE INDEX ON memberships (user_id)`,
    `INSERT INTO memberships SELECT org.id, ${idOf('users', 'n')} ${each(rows)}`,
    `INSERT INTO memberships SELECT '${TENANTS[1]}', ${idOf('users', '1')} FROM organizations org WHERE id = '${TENANTS[0]}'`,
    `CREATE TABLE logins (id serial PRIMARY KEY, user_id uuid NOT NULL REFERENCES users); CREATE INDEX ON logins (user_id)`,
    'INSERT INTO logins (user_id) SELECT id FROM users',
    ...numbers.flatMap((n) => part(n, rows)),
    'CREATE TABLE versions (item_type text, item_id uuid)',
    ...[0, 1].map((n) => `INSERT INTO versions SELECT '${typeOf(n)}', id FROM ${nameOf(n)}`),
    'CREATE INDEX ON versions (item_type, item_id)',
  ].join(';\n');
}

const isOwn = `organization_id = ':tenant'`;
const idsIn = (n: number) => `(SELECT id FROM ${nameOf(n)} WHERE ${isOwn})`;

export const generatedSchema = (largeRows: number) => ({
  name: 'a generated schema',
  root: 'organizations',
  tenants: TENANTS,
  small: database(500),
  large: database(largeRows),
  erase: [
    ...[0, 1].map((n) => `DELETE FROM versions WHERE item_type = '${typeOf(n)}' AND item_id IN ${idsIn(n)}`),
    ...numbers.toReversed().map((n) => {
      const [parent] = parentsOf(n);
      return `DELETE FROM ${nameOf(n)} WHERE ${isIndirect(n) ? `${keyTo(parent)} IN ${idsIn(parent)}` : isOwn}`;
    }),
    `CREATE TEMP TABLE leaving AS SELECT user_id FROM memberships WHERE ${isOwn}
      EXCEPT SELECT user_id FROM memberships WHERE NOT ${isOwn}`,
    `DELETE FROM memberships WHERE ${isOwn}`,
    'DELETE FROM logins WHERE user_id IN (TABLE leaving)',
    'DELETE FROM users WHERE id IN (TABLE leaving)',
    `DELETE FROM organizations WHERE id = ':tenant'`,
  ].join(';\n'),
});
