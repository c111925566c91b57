import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { serverAt } from '../../cli/discover/sql.js';
import { parseCatalog } from '../../lib/catalog/parse.js';
import { Names } from '../../lib/discovery/draft.js';
import { updatedText } from '../../lib/discovery/update.js';
import { catalogText } from '../../lib/discovery/yaml.js';
import { runDiscover } from './support.js';

const DB = { kind: 'postgres', secret: 'eraser', verifySecret: 'reader' };
const connection = { anchor: 'db', keys: DB };
const notes = { name: 'notes', connection, keys: { table: 'public.notes', column: 'org_id' }, evidence: 'its name' };
const draft = { resources: [notes], open: [{ match: 'postgres:public.plans', why: 'No column leads to a tenant.' }] };
const POLICY = 'policy: { gracePeriod: 1d, auditRetention: 1y }';
const ORGS = 'kind: postgres, secret: eraser, verifySecret: reader';

it("keeps a store's names as text, in values, keys and comments", () => {
  const piece = fc.constantFrom(
    '\n',
    '\r',
    '\u2028',
    '\u0085',
    '#',
    ' ',
    ': ',
    '"',
    '\\',
    '*',
    '&',
    '}',
    'null',
    '7',
    'x',
  );
  const name = fc.array(piece, { minLength: 1 }).map((pieces) => pieces.join(''));
  fc.assert(
    fc.property(name, (text) => {
      const keys = { column: text, where: { [text]: text } };
      const resource = { ...notes, keys, evidence: text };
      const written = catalogText({
        resources: [resource],
        open: [{ match: text, why: text, suggestion: resource }],
        advice: [{ title: text, statements: [text] }],
      });
      expect(parse(written, { merge: true })).toEqual({
        policy: { gracePeriod: '30d', auditRetention: '2y' },
        resources: { notes: { ...DB, ...keys } },
      });
    }),
  );
});

it('gives each resource a name that is valid, and that no other has in any letter case', () => {
  const names = new Names({ resources: { users: {} } });
  const wanted = ['Users', '_OrgToUser', '2fa codes', 'constructor', 'alias', '表'];
  expect(wanted.map((each) => names.take(each))).toEqual([
    ...['Users-2', 'OrgToUser', 'fa-codes', 'constructor-2', 'alias-2', 'data'],
  ]);
});

it.each([
  ['an anchor', `${POLICY}\nresources: # ours\n  orgs: { <<: &pg { ${ORGS} }, table: public.orgs, column: id } # root`],
  [
    'block style, and a section below',
    `resources:\n    orgs:\n        ${ORGS.replaceAll(', ', '\n        ')}\n        table: public.orgs\n        column: id # root\n\n# Ask legal.\n${POLICY}\n`,
  ],
  ['Windows line ends', `${POLICY}\r\nresources:\r\n  orgs: { ${ORGS}, table: public.orgs, column: id }\r\n# end\r\n`],
  ['a byte order mark', `\uFEFFresources:\n  orgs: { ${ORGS}, table: public.orgs, column: id }\n${POLICY}\n`],
])('only inserts lines into a catalog with %s, and asks each question once', (_, before) => {
  const after = updatedText(before, draft);
  const kept = before.split(/\r?\n/).filter(Boolean);
  expect(after.split(/\r?\n/).filter((line) => kept.includes(line))).toEqual(kept);
  expect(parseCatalog(after, 'file').resources).toEqual({
    orgs: { ...DB, table: 'public.orgs', column: 'id' },
    notes: { ...DB, ...notes.keys },
  });
  expect(after).toContain('# OPEN "postgres:public.plans"');
  expect(updatedText(after, { ...draft, resources: [] })).toBe(after);
});

it('keeps a JSON catalog JSON', () => {
  const orgs = { ...DB, table: 'public.orgs', column: 'id' };
  const before = JSON.stringify({ resources: { orgs }, policy: {} }, null, 2);
  expect(JSON.parse(updatedText(before, draft)).resources).toEqual({ orgs, notes: { ...DB, ...notes.keys } });
});

it('uses TLS except on loopback, unless the URL says otherwise', () => {
  const hosts = ['db.example/app', 'db.example/app?sslmode=disable', '[::1]/app', 'localhost/app?sslmode=require'];
  expect(hosts.map((host) => serverAt('postgres', `postgres://me@${host}`).tls)).toEqual([true, false, false, true]);
  expect(serverAt('mysql', 'mysql://me:a%40b@[::1]/app')).toMatchObject({ host: '::1', port: 3306, password: 'a@b' });
});

it.each([
  [['--postgres', 'postgres://me:hunter2/x@127.0.0.1/app', '--root', 'orgs'], 'percent-encoded'],
  [['--postgres', 'postgres://me:hunter2%@127.0.0.1/app', '--root', 'orgs'], 'percent-encoded'],
  [['--postgres', 'mysql://me:hunter2@127.0.0.1/app', '--root', 'orgs'], 'must be a URL'],
  [['--postgres', 'postgres://me:hunter2@127.0.0.1/app'], '--root TABLE'],
  [['--postgress=postgres://me:hunter2@127.0.0.1/app'], 'unknown option'],
])('refuses %j without printing the password', async (args, cause) => {
  const { stdout, stderr, error } = await runDiscover(...args);
  // Commander has printed its own error already.
  const shown = stdout + (stderr || error);
  expect(shown).toContain(cause);
  expect(shown).not.toContain('hunter2');
});
