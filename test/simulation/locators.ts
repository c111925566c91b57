import { linkIn, render } from '../../lib/stores/shared/template.js';
import { waysOf } from '../../lib/stores/sql/config.js';

// How the modelled drivers find items: by key, by `fields` and by the job's values, and never by whose an item is.

export async function allOf(values, signal) {
  const all = [];
  let after;
  do {
    const page = await values.page(after, 3, signal);
    all.push(...page.values);
    after = page.next;
  } while (after !== undefined);
  return all;
}

const known = new WeakMap();

/** For each way: whether it has a link, and whether it finds an item, given one linked value. */
export function locatorsOf(config) {
  if (known.has(config)) return known.get(config);
  const byKey = ({ key, prefix }) => ({
    linked: linkIn(key ?? prefix) !== undefined,
    finder(subject, value) {
      const text = render(key ?? prefix, subject, value);
      return (item) => (key ? item.key === text : item.key.startsWith(text));
    },
  });
  const byColumn = ({ column = 'parent', value: template, through }) => ({
    linked: through !== undefined || template !== undefined,
    finder: (subject, value) => (item) => item.fields[column] === (value ?? subject.tenantId),
  });
  known.set(config, config.kind === 'postgres' ? waysOf(config).map(byColumn) : [byKey(config)]);
  return known.get(config);
}

/** Resolves with a test of whether an item of the resource is the tenant's own. */
export async function ownTest({ catalog, subject, links }, resource, signal) {
  const finders = [];
  for (const [way, { linked, finder }] of locatorsOf(catalog.resources[resource]).entries()) {
    const values = linked ? await allOf(links.own(resource, way), signal) : [undefined];
    finders.push(...values.map((value) => finder(subject, value)));
  }
  return (item) => finders.some((finds) => finds(item));
}
