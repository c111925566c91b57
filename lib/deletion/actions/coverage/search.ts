import type { Catalog } from '../../../catalog/catalog.js';
import { isCommonId } from '../../../stores/coverage/common-ids.js';
import type { Search, SoughtId, SoughtLink } from '../../../stores/coverage/coverage.js';
import { nameOf, WORDS_FOR_TENANT } from '../../../stores/coverage/names.js';
import { kindOf } from '../../../stores/kinds.js';
import type { LinkedValues } from '../../../stores/links.js';
import { linkIn, type Part, parseTemplate, render, type Subject } from '../../../stores/shared/template.js';

const ENDS_IN_ID = /(?:id|ID|Id|uuid|guid)s?$/;
/** Unlike `name` or `code`, such a field means the same in any table. */
const NAMES_A_PERSON = /^(?:email(?:address)?|phone(?:number)?|username)$/;
const LIKELY_NAMES = ['org', 'organization', 'organisation', 'workspace'];

function placeholderOf(part: Part | undefined): string | undefined {
  if (part?.type === 'alias') return `{alias.${part.name}}`;
  return part?.type === 'tenant' ? '{tenant}' : undefined;
}

interface Vocabulary {
  /** By placeholder, what the catalog calls such an id. */
  readonly names: readonly [string | undefined, string][];
  /** All the words of its locators' fixed text. */
  readonly words: ReadonlySet<string>;
  /** Those of `LIKELY_NAMES` that no resource has. */
  readonly likelyNames: readonly string[];
  /** The templates that name a tenant's own stacks, where those are erased. */
  readonly stacks: readonly string[];
}

/** Each reads the whole catalog, and a job needs it for every store. */
const vocabularies = new WeakMap<Catalog['resources'], Vocabulary>();

function vocabularyOf({ resources }: Catalog): Vocabulary {
  const known = vocabularies.get(resources);
  if (known) return known;
  const names: [string | undefined, string][] = [];
  const words = new Set<string>();
  for (const config of Object.values(resources)) {
    const kind = kindOf(config);
    for (const { name, template } of kind.idFields?.(config) ?? []) {
      const [only, ...more] = parseTemplate(template);
      if (more.length === 0) names.push([placeholderOf(only), name]);
    }
    const tests = kind.locators(config).flatMap((locator) => [locator, ...(locator.and ?? [])]);
    for (const parts of tests.map(({ template }) => parseTemplate(template))) {
      parts.forEach((part, n) => {
        if (part.type !== 'literal') return;
        for (const word of part.text.toLowerCase().match(/[a-z\d]+/g) ?? []) words.add(word);
        const [, word = '', separator] = /([A-Za-z]+(?:[_-]id)?)([^A-Za-z\d]*)$/i.exec(part.text) ?? [];
        const isName = WORDS_FOR_TENANT.includes(nameOf(word)) || ENDS_IN_ID.test(word) || separator === '=';
        if (isName) names.push([placeholderOf(parts[n + 1]), word]);
      });
    }
  }
  const things = new Set(Object.keys(resources).map(nameOf));
  const stacks = Object.values(resources)
    .flatMap((config) => (kindOf(config).holdsStores && !config.retain ? kindOf(config).locators(config) : []))
    .flatMap(({ template }) => (linkIn(template) ? [] : template));
  const vocabulary = { names, words, stacks, likelyNames: LIKELY_NAMES.filter((name) => !things.has(name)) };
  vocabularies.set(resources, vocabulary);
  return vocabulary;
}

/** A name for a key of any kind says nothing of what the id is of. */
const meaningful = (names: readonly string[]): string[] =>
  [...new Set(names.map(nameOf))].filter((name) => !/^(?:|.*[ps]k|routing|name|value|partition|sort|hash)$/.test(name));

const UUID = /^([\da-f]{8})-?([\da-f]{4})-?([\da-f]{4})-?([\da-f]{4})-?([\da-f]{12})$/i;

/** Many data layers drop a UUID's hyphens. The placeholder is that of an alias which would find such items. */
function otherSpellingOf(sought: SoughtId): SoughtId[] {
  const groups = UUID.exec(sought.id)?.slice(1);
  if (!groups) return [];
  const name = /\w+(?=\})/.exec(sought.placeholder)?.[0];
  const [joiner, how] = sought.id.includes('-') ? ['', 'without'] : ['-', 'with'];
  return [{ ...sought, id: groups.join(joiner), placeholder: `{alias.${name}_${how}_hyphens}` }];
}

export function soughtIds(catalog: Catalog, { tenantId, aliases }: Subject): SoughtId[] {
  const { names, words, likelyNames } = vocabularyOf(catalog);
  const sought = (id: string, placeholder: string, own: string): SoughtId => ({
    id,
    placeholder,
    names: meaningful([own, ...names.flatMap(([each, name]) => (each === placeholder ? name : []))]),
    likelyNames: placeholder === '{tenant}' ? likelyNames : undefined,
    isCommon: isCommonId(id, words),
  });
  const given = [
    sought(tenantId, '{tenant}', 'tenant'),
    ...Object.entries(aliases).map(([name, id]) => sought(id, `{alias.${name}}`, name)),
  ];
  const isNew = ({ id }: SoughtId): boolean => !given.some((each) => each.id.toLowerCase() === id.toLowerCase());
  return [...given, ...given.flatMap(otherSpellingOf).filter(isNew)];
}

/** A value that is never tested for sharing may be only unique within a tenant, so it is not sought. */
function soughtLinks({ links, linkUses }: Catalog, values: LinkedValues): SoughtLink[] {
  return links.flatMap(({ id, resource, field }) => {
    const use = linkUses.find(({ link, place }) => link === id && place !== undefined);
    if (!use || field === undefined) return [];
    const isBare = meaningful([field]).length === 0 && nameOf(field) !== 'name';
    const name = isBare ? resource : ENDS_IN_ID.test(field) ? field : `${nameOf(resource)}_${field}`;
    const names = meaningful(NAMES_A_PERSON.test(nameOf(field)) ? [name, field] : [name]);
    if (names.length === 0) return [];
    return { placeholder: `{${resource}.${field}}`, names, values: values.own(use.resource, use.way) };
  });
}

/** Without a subject, the store is only accounted for. */
export function searchFor(
  catalog: Catalog,
  subject: Subject | undefined,
  values: LinkedValues,
  hasErased: boolean,
): Search {
  if (!subject) return { ids: [], links: [], hasErased };
  const stacks = hasErased ? [] : vocabularyOf(catalog).stacks.map((template) => render(template, subject));
  return { ids: soughtIds(catalog, subject), links: soughtLinks(catalog, values), stacks, hasErased };
}
