import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { checkCatalog } from '../../lib/catalog/check.js';
import { catalogOf } from '../../lib/catalog/content.js';
import { resolveCatalog } from '../../lib/catalog/resolve.js';
import { kindOf } from '../../lib/stores/kinds.js';
import { render } from '../../lib/stores/shared/template.js';

// The released version turned `input` into `content`, so neither may be edited.
const { input, version, content } = JSON.parse(readFileSync(new URL('format-1.json', import.meta.url), 'utf8'));
const stored = JSON.parse(content);
const migrated = catalogOf(content);
const escaped = JSON.stringify(input)
  .replace(/\{(app|crm)\./g, '{$1\\\\.')
  .replace('{a\\\\.b}', '{a\\\\\\\\.b}');
// Loading needs no escape for a word that validate would call an unknown placeholder.
const checked = JSON.stringify(checkCatalog(JSON.parse(escaped.replace('{c.d.e}', '{\\\\c.d.e}'))));
const today = resolveCatalog(JSON.parse(checked.replace('{\\\\c.d.e}', '{c.d.e}')));
const stageOf = ({ resource }) => stored.stages.find((stage) => stage.resource === resource);

it('keeps its version, and all that it said', () => {
  const { policy, exceptions, aliases, settlement } = stored;
  expect(migrated).toMatchObject({ version, policy, exceptions, aliases, settlement, noTenantData: [] });
  for (const stage of stored.stages) {
    const targets = migrated.targets.filter(({ resource }) => resource === stage.resource);
    expect(targets.map(({ place }) => place)).toEqual(stage.places);
    expect(targets.map(({ formerIdentity }) => formerIdentity)).toEqual(stage.identities);
  }
  for (const target of migrated.targets) expect(target.generational).toBe(stageOf(target).generational);
});

it('has the targets, identities, stores and links that its file has today', () => {
  const comparable = ({ targets, resources, links, linkUses }) => ({
    targets: targets.map(({ formerIdentity, generational, place, ...rest }) => rest),
    resources,
    links,
    linkUses,
  });
  expect(comparable(migrated)).toEqual(comparable(today));
  expect(migrated.links.map(({ resource }) => resource).sort()).toEqual(['accounts', 'projects', 'tasks']);
});

it('finds the same keys with braces that would now be a link or its escape', () => {
  const subject = { tenantId: 'acme', generation: 1, aliases: { crm: 'c1' } };
  const keysOf = (name) => {
    const config = migrated.resources[name];
    return kindOf(config)
      .locators(config)
      .map(({ template }) => render(template, subject));
  };
  expect(['orders', 'uploads', 'accounts', 'logs', 'cache', 'quota'].flatMap(keysOf)).toEqual([
    '{app.orders}#acme#',
    '{app.files}/acme/',
    '{app.files}/acme/',
    '{app.old}/acme/',
    '{crm.eu}:c1',
    '{app.logs}:acme',
    '{app.cache}:{acme}:',
    '{a\\.b}{c.d.e}:acme',
  ]);
});

it('no longer counts the child of a parent that is found by alias as found by id', () => {
  const contacts = migrated.targets.find(({ id }) => id === 'contacts');
  expect([stageOf(contacts).usesTenantId, contacts.usesTenantId]).toEqual([true, false]);
});

it('refuses a later format, which it could misread', () => {
  expect(() => catalogOf(JSON.stringify({ ...stored, format: 3 }))).toThrow('has format 3');
});
