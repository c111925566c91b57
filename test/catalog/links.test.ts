import { describe, expect, it } from 'vitest';
import { checkCatalog } from '../../lib/catalog/check.js';
import { parseCatalog } from '../../lib/catalog/parse.js';
import { resolveCatalog } from '../../lib/catalog/resolve.js';
import { catalogWith, exact, refusals, s3 } from './support.js';

const pg = (table, more) => ({ kind: 'postgres', secret: 'w', verifySecret: 'r', table: `public.${table}`, ...more });
const object = (key, more = {}) => ({ kind: 's3', bucket: 'files', key, ...more });
const custom = (more) => ({ kind: 'lambda', function: 'erase', verifyFunction: 'verify', ...more });
const search = (index, value) => ({ kind: 'opensearch', url: 'https://s.example.com', index, field: 'id', value });
const retain = { for: '7y', approvedBy: 'finance', inaccessibleBecause: 'Only tax reads it.' };
const projects = pg('projects', { column: 'org_id' });
const linked = (table, value, more = {}) => pg(table, { column: 'ref', value, ...more });

const resolve = (resources) => resolveCatalog(checkCatalog(catalogWith({ projects, ...resources })));
const targetOf = (resources, id = 'a') => resolve(resources).targets.find((target) => target.id === id);
const check = (resources, more = {}) => refusals({ ...catalogWith({ projects, ...resources }), ...more });

describe('resolving', () => {
  it('gives each way its link, and each link its inputs and the places that it depends on', () => {
    const { links, linkUses } = resolve({
      notes: pg('notes', {
        anyOf: [{ column: 'org_id' }, { through: 'projects' }, { column: 'on', value: '{notes.id}' }],
      }),
      tasks: pg('tasks', { through: 'projects' }),
      files: object('{notes.file}', { replicas: [{ bucket: 'copy' }] }),
    });
    const use = (name, way) => linkUses.find((each) => each.resource === name && each.way === way);
    expect(linkUses.map(({ resource, way, match }) => `${resource} ${way} ${match}`)).toEqual([
      'files 0 exact',
      'files 1 exact',
      'notes 1 through',
      'notes 2 exact',
      'tasks 0 through',
    ]);
    expect(use('tasks', 0)).toMatchObject({ link: use('notes', 1).link, place: use('notes', 1).place });
    expect(use('files', 0).place).not.toBe(use('files', 1).place);
    const ofNotes = {
      resource: 'notes',
      inputs: [null, use('notes', 1).link, use('notes', 2).link],
      dependsOn: [use('notes', 1).place, use('notes', 2).place].sort(),
    };
    expect(links).toEqual([
      { id: use('files', 0).link, field: 'file', ...ofNotes },
      { id: use('tasks', 0).link, resource: 'projects', inputs: [null], dependsOn: [] },
      { id: use('notes', 2).link, field: 'id', ...ofNotes },
    ]);
  });

  it.each([
    [true, object('{projects.logo}'), object('{projects.banner}')],
    [true, linked('t', '{projects.a}'), linked('t', '{projects.b}')],
    [false, object('a/{projects.logo}'), object('b/{projects.logo}')],
    [false, object('{projects.id}#'), s3('{projects.id}#')],
    [
      false,
      linked('t', '{projects.id}', { where: { type: 'A' } }),
      linked('t', '{projects.id}', { where: { type: 'B' } }),
    ],
    [false, search('people', '{projects.owner}'), search('projects', '{projects.id}')],
  ])('says %s to one place for %j and %j', (same, a, b) => {
    const [first, second] = resolve({ a, b }).linkUses;
    expect([typeof first.place, first.place === second.place]).toEqual(['string', same]);
  });

  it.each([s3('{tenant}/{projects.id}/'), s3('{alias.org}/{projects.id}/')])('shares nothing in %j', (a) => {
    expect(resolve({ a }).linkUses).toEqual([expect.not.objectContaining({ place: expect.anything() })]);
  });

  it('gives a way under set a place of its own, so that a shared value is not overwritten', () => {
    const way = { column: 'ref', value: '{projects.id}' };
    const { linkUses } = resolve({ a: pg('t', way), b: pg('t', { ...way, set: { note: null } }) });
    expect(linkUses.map(({ place }) => typeof place)).toEqual(['string', 'string']);
    expect(linkUses[0].place).not.toBe(linkUses[1].place);
  });

  const byAlias = pg('accounts', { column: 'ref', value: '{alias.crm}', generationField: 'gen' });
  it.each([
    [pg('t', { through: 'projects' }), true, false],
    [pg('t', { through: 'byAlias' }), false, true],
    [object('{child.key}'), false, true],
    [object('{tenant}/{child.key}'), true, true],
    [object('{generation}/{projects.key}'), true, true],
    [pg('t', { anyOf: [{ through: 'projects' }, { through: 'byAlias' }] }), false, false],
    [pg('t', { anyOf: [{ column: 'org_id' }, { through: 'a' }] }), true, false],
    [pg('t', { anyOf: [{ through: 'byAlias' }, { through: 'a' }] }), false, true],
    [custom({}), true, false],
    [custom({ value: '{child.email}' }), false, true],
  ])('follows %j back: by id %s, by generation %s', (a, usesTenantId, generational) => {
    const child = pg('child', { through: 'byAlias' });
    expect(targetOf({ byAlias, child, a })).toMatchObject({ usesTenantId, generational });
  });

  it('orders a parent after a child only for a through of its own', () => {
    const { targets } = resolve({
      a: linked('a', '{projects.id}'),
      b: pg('b', { anyOf: [{ through: 'projects' }] }),
      c: pg('c', { through: 'projects' }),
    });
    expect(Object.fromEntries(targets.map(({ id, waitsFor }) => [id, waitsFor]))).toEqual({
      a: [],
      b: [],
      c: [],
      projects: ['c'],
    });
  });

  it('puts the tables of one connection in one store, and marks set and functions', () => {
    const { targets } = resolve({
      a: pg('a', { column: 'c', tls: true, set: { name: 'erased' } }),
      b: pg('b', { column: 'c', verifySecret: 'other' }),
      c: custom({}),
    });
    const [a, b, c, parent] = targets;
    expect(a).toMatchObject({ store: parent.store, anonymises: true });
    expect([b.store === a.store, b.store]).toEqual([false, expect.stringMatching(/^db:[0-9a-f]+$/)]);
    expect(c).toMatchObject({ store: 'c', opaque: true });
  });

  const redis = { kind: 'redis', url: 'redis://cache', key: '{tenant}' };
  it.each([
    [true, pg('t', { column: 'c' }), { verifySecret: 'x', tls: false, allowTriggers: ['t'], value: '{tenant}' }],
    [true, custom({}), { verifyFunction: 'other', ratePerSecond: 1 }],
    [true, redis, { url: 'rediss://cache:6379/0', secret: 'w', verifySecret: 'r' }],
    [true, search('docs', '{tenant}'), { secret: 'w', verifySecret: 'r' }],
    [true, s3('{tenant}/'), { replicas: [{ bucket: 'copy' }] }],
    [false, pg('t', { column: 'c' }), { secret: 'other' }],
    [false, pg('t', { column: 'c' }), { where: { type: 'A' } }],
    [false, exact('{tenant}'), { set: { name: null } }],
    [false, exact('{tenant}'), { region: 'eu-west-1' }],
    [false, redis, { url: 'redis://cache/1' }],
  ])('says %s to the same identity for %j with %j', (same, a, change) => {
    expect(targetOf({ a }).identity === targetOf({ a: { ...a, ...change } }).identity).toBe(same);
  });

  it("changes a link's id and its user's identity with the table of its source, and not with its login", () => {
    const idsWith = (change) => {
      const resources = { a: object('{projects.key}'), projects: { ...projects, ...change } };
      return [resolve(resources).links[0].id, targetOf(resources).identity];
    };
    expect(idsWith({ verifySecret: 'other' })).toEqual(idsWith({}));
    expect(new Set([...idsWith({ table: 'public.other' }), ...idsWith({})]).size).toBe(4);
  });

  it('takes a chain of 1,000 tables written with merge keys and ARNs', () => {
    const secret = (name) =>
      `arn:aws:secretsmanager:ap-southeast-2:111111111111:secret:production/closeout/${name}-AbCdEf`;
    const role = (name) => `arn:aws:iam::111111111111:role/production-closeout-${name}`;
    const db = `kind: postgres, secret: "${secret('w')}", verifySecret: "${secret('r')}", roleArn: "${role('w')}", verifyRoleArn: "${role('r')}"`;
    const lines = Array.from({ length: 1000 }, (_, n) => {
      const way =
        n % 2 ? `through: r${n - 1}` : `column: parent_id, value: "{r${n - 1}.id}", after: [r${(n + 1) % 1000}]`;
      return `  r${n}: { <<: ${n ? '*db' : `&db { ${db} }`}, table: public.table_number_${n}, ${n ? way : 'column: id'} }`;
    });
    const text = `policy: { gracePeriod: 30d, auditRetention: 2y }\nresources:\n${lines.join('\n')}`;
    const { targets, links } = resolveCatalog(parseCatalog(text, 'closeout.yaml'));
    expect([targets.length, links.length, new Set(targets.map(({ store }) => store)).size]).toEqual([1000, 999, 1]);
    expect(targets.every(({ usesTenantId }) => usesTenantId)).toBe(true);
  });
});

describe('checking', () => {
  const typed = (type, more = {}) => pg('t', { column: 'ref', where: { type }, ...more });

  it.each([
    { a: object('exports/{tenant}.zip') },
    { a: object('{projects.key}'), b: s3('t/{tenant}/'), c: s3('{projects.id}/') },
    { a: object('{tenant}/{projects.key}') },
    { a: pg('projects', { column: 'c', set: { logo: null } }), b: object('{projects.logo}') },
    { a: s3('{app\\.cache}/{projects\\.tenant}/{tenant}/') },
    { a: linked('a', '{b.id}'), b: pg('b', { anyOf: [{ column: 'org_id' }, { through: 'a' }, { through: 'b' }] }) },
    { orders: exact('T#{tenant}'), a: exact('ORDER#{orders.orderId}'), b: custom({ value: '{a.email}' }) },
    { a: typed('Org'), b: typed('Account', { value: '{alias.crm}' }) },
    { a: typed('Invoice', { retain }), b: typed('Draft', { column: 'other' }) },
    { a: pg('t', { column: 'c' }), b: pg('t', { column: 'c', value: '{alias.crm}', set: { name: '{"tenant":1}' } }) },
    { a: pg('t', { column: 'c', retain }), b: pg('t', { column: 'other', set: { name: null } }) },
    { a: linked('t', '{projects.id}', { retain }) },
    { a: s3('invoices/{tenant}/', { retain }), b: object('blobs/{projects.key}') },
    { a: exact('{tenant}', { where: { type: 1 }, retain }), b: exact('{tenant}', { where: { type: 2 } }) },
  ])('accepts %j', (resources) => {
    expect(check(resources)).toEqual([]);
  });

  it.each([
    [
      { a: object('{projcts.key}') },
      'a.key: {projcts.key} is a link, but no resource is named projcts; did you mean {projects.key}?',
    ],
    [{ a: s3('{app.cache}/{tenant}/', { replicas: [{ bucket: 'copy' }] }) }, 'write {app\\.cache}, in single quotes'],
    [{ a: s3('{tenant.id}/') }, 'did you mean {tenant}?'],
    [{ a: object('{tenant}/{projects.file.key}') }, 'a link is {projects.FIELD}'],
    [{ b: s3('t/{tenant}/'), a: exact('{b.key}') }, "a link's source must be of kind dynamodb or postgres"],
    [{ b: pg('b', { column: 'c', set: { x: null } }), a: object('{b.key}') }, 'a.key: cannot follow b, which has set'],
    [{ b: pg('b', { column: 'c', set: { x: null } }), a: pg('a', { through: 'b' }) }, 'a.through: cannot follow b'],
    [
      { b: pg('b', { column: 7 }), a: object('{b.key}'), c: pg('c', { anyOf: [{ through: 'b' }] }) },
      'b.column: must be text',
    ],
    [{ a: object('{projects.id}/{projects.key}') }, 'has more than one link'],
    [{ a: linked('a', '{a.id}') }, 'a.value: leads only into a loop'],
    [{ a: pg('a', { anyOf: [{ through: 'a' }] }) }, 'a.anyOf[0].through: leads only into a loop'],
    [{ a: s3('{projects.id}') }, '{projects.id} must be followed by a character that no id can hold'],
    [{ a: object('{tenant}-{projects.id}') }, 'is ambiguous'],
    [{ a: custom({ value: 'x{projects.id}' }) }, 'a.value: must be one link and nothing else'],
    [{ a: custom({ value: '{tenant}' }) }, 'a.value: must be one link and nothing else'],
    [{ a: { ...projects, table: 'ws_{tenant}.people' } }, 'a.table: has {tenant}, but only a locator takes'],
    [{ a: { ...projects, table: 'ws_{tenantId}.people' } }, 'a.table: has {tenantId}'],
    [{ a: { ...projects, table: 'ws_*.people' } }, 'a.table: has a *'],
    [{ a: pg('t', { anyOf: [{ column: '{projects.id}' }] }) }, 'a.anyOf[0].column: has {projects.id}'],
    [{ a: typed('{tenant}') }, 'a.where.type: has {tenant}'],
    [{ a: exact('{tenant}', { set: { name: 'gone-{tenant}' } }) }, 'a.set.name: has {tenant}'],
    [{ a: exact('{tenant}', { where: { '{tenant}': true } }) }, 'a.where["{tenant}"]: has {tenant}'],
    [{ a: { ...search('docs', '{tenant}'), field: '{tenant}' } }, 'a.field: has {tenant}'],
    [{ a: s3('{tenant}/', { bucket: 'files-{tenant}' }) }, 'cannot be used in a bucket for each tenant'],
    [{ a: typed(['A', 'B']) }, 'a.where.type: must be text, a number'],
    [{ a: typed(2 ** 53) }, 'a.where.type: is too large'],
    [{ a: pg('t', { column: 'c', where: JSON.parse('{"__proto__": 1, "x": 1}') }) }, 'a.where: cannot name the field'],
    [{ a: pg('t', { column: 'c', set: {} }) }, 'a.set: must name at least one field'],
    [{ a: pg('t', { column: 'c', where: { c: 1 } }) }, 'a.column: is also in where'],
    [{ a: pg('t', { column: 'c', anyOf: [{ column: 'd' }] }) }, 'a.column: cannot be used with anyOf'],
    [{ a: pg('t', { anyOf: [{ where: { x: 1 } }] }) }, 'a.anyOf[0]: needs column or through'],
    [
      { a: pg('t', { anyOf: [{ column: 'c', through: 'projects' }] }) },
      'a.anyOf[0].through: cannot be used with column',
    ],
    [{ a: pg('t', { anyOf: [{ through: 'public.projects' }] }) }, 'a.anyOf[0].through: must be the name of another'],
    [{ a: pg('t', { where: { x: 1 }, anyOf: [{ column: 'c', where: { x: 2 } }] }) }, 'a.anyOf[0].where: contradicts'],
    [
      { a: pg('t', { column: 'c', generationField: 'g', set: { g: 0 } }) },
      'a.generationField: must not be in where or set',
    ],
    [
      { a: pg('projects', { column: 'c', set: { org_id: null } }) },
      'a.set: overwrites org_id, by which projects finds',
    ],
    [{ b: exact('{tenant}', { where: { x: 1 } }), a: exact('{tenant}', { set: { x: 2 } }) }, 'a.set: overwrites x'],
    [{ a: pg('t', { anyOf: [{ column: 'c' }, { column: 'c', value: '{alias.crm}' }] }) }, "another tenant's data"],
    [
      { a: pg('projects', { column: 'c', set: { logo: 'default.png' } }), b: object('{projects.logo}') },
      'a.set: gives logo a value that {projects.logo} would',
    ],
    [{ a: typed(1), b: typed('1', { value: '{alias.crm}' }) }, "another tenant's data in a"],
    [{ a: object('t/{tenant}.zip'), b: object('t/old-{tenant}.zip') }, 'a key such as "t/old-a.zip" fits both'],
    [{ a: object('t/{tenant}/') }, 'a.key: ends in /'],
    [{ a: object('t/{tenant}.zip', { prefix: 't/{tenant}/' }) }, 'a.key: cannot be used with prefix'],
    [{ a: { kind: 's3', bucket: 'files' } }, 'a.bucket: needs prefix or key'],
    [{ a: pg('t', { anyOf: [{ through: 'projects' }], retain }) }, 'their foreign key would block'],
    [
      {
        a: pg('t', { column: 'c', retain }),
        b: pg('t', { anyOf: [{ column: 'c', value: 'x:{tenant}' }, { column: 'd' }] }),
      },
      'b.table: also holds a',
    ],
    [{ a: linked('t', '{projects.a}', { retain }), b: linked('t', '{projects.b}') }, 'b would erase what a retains'],
    [{ a: s3('invoices/{tenant}/', { retain }), b: object('{projects.key}') }, 'b would erase what a retains'],
  ])('refuses %j', (resources, message) => {
    expect(check(resources)).toEqual([expect.stringContaining(message)]);
  });

  const declaring = (...matches) => ({ noTenantData: matches.map((match) => ({ match, reason: 'Shared.' })) });

  it('keeps declarations, whose order does not change the version', () => {
    const resolved = (more) => resolveCatalog(checkCatalog({ ...catalogWith({ projects }), ...more }));
    const catalog = resolved(declaring('postgres:public.plans', 'postgres:audit.*'));
    expect(catalog).toMatchObject(declaring('postgres:audit.*', 'postgres:public.plans'));
    expect(resolved(declaring('postgres:audit.*', 'postgres:public.plans')).version).toBe(catalog.version);
  });

  it.each([
    ['s3:files', 'policy.ignoreDrift'],
    ['postgres:plans', 'must name schema.table'],
    ['postgres:*.plans', 'only at its end'],
    ['postgres:ws_{tenant}.plans', 'has {tenant}'],
    ['postgres:public.projects', 'the table of the resource projects'],
    ['postgres:public.*', 'list the other tables one by one'],
  ])('refuses to declare %s', (match, message) => {
    expect(check({}, declaring(match))).toEqual([expect.stringContaining(message)]);
  });
});
