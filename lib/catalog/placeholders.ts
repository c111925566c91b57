// A slip that was taken literally would look for data that does not exist, and find none.
import type { KeyTest } from '../stores/kind.js';
import { parseTemplate, written } from '../stores/shared/template.js';
import { isMapping } from './fields.js';
import { type CatalogProblem, type Path, quote } from './problems.js';
import { closest } from './suggest.js';

const PLACEHOLDERS = '{tenant}, {generation}, {alias.NAME} or {RESOURCE.FIELD}';
const ALIAS_HELP = 'write {alias.NAME}, with a NAME of letters, digits and _ that starts with a letter';

/** How to fix a word in braces that looks like a slip for one of the tenant's own placeholders. */
export function likelyFix(word: string): string | undefined {
  if (closest(word.split(/[.:]/)[0] ?? '', ['alias'])) return ALIAS_HELP;
  const meant = closest(word, ['tenant', 'generation']) ?? /tenant|generation/i.exec(word)?.[0].toLowerCase();
  return meant && `did you mean {${meant}}?`;
}

/** Undefined if the word is like nothing that a template can hold. */
function fixFor(word: string, resources: ReadonlySet<string>): string | undefined {
  const [, name = '', filter] = /^([^|]*)(?:\|(.*))?$/s.exec(word) ?? [];
  const [named] = parseTemplate(`{${name.trim()}}`);
  if (filter !== undefined && named?.type === 'link') {
    return "a link takes no |, since values that differ only by case may be two tenants'; link to a field that holds the value as the key spells it";
  }
  if (filter !== undefined && (named?.type === 'tenant' || named?.type === 'alias')) {
    return `an id can only be folded, as {${name.trim()}|lower} or {${name.trim()}|upper}; give any other spelling of it as an alias`;
  }
  const [resource = '', ...field] = word.split(/[.:|]/).map((each) => each.trim());
  if (field.length > 0 && resources.has(resource)) {
    return `a link is {${resource}.FIELD}, with one FIELD of letters, digits, _ - or $ that starts with a letter or _`;
  }
  if (/\.\.|^\d+[-,]\d/.test(word)) return 'a range is two decimal numbers, as in {0..9} or {00..15}';
  return likelyFix(word) ?? (/(^id|Id|ID|[-_]id)$/.test(word) ? `use ${PLACEHOLDERS}` : undefined);
}

/** What stands in literal braces, other than JSON and those that were escaped. */
function bracedWords(text: string): string[] {
  return parseTemplate(text.replace(/\{\\|\{[A-Za-z][\w-]*\\+\.[^{}]+\}/g, ' ').replaceAll('*', '\\*')).flatMap(
    (part) => (part.type === 'literal' ? [...part.text.matchAll(/\{([^{}"]*)\}/g)].map(([, word = '']) => word) : []),
  );
}

export function misspellings({ template, wildcards, space }: KeyTest, resources: ReadonlySet<string>): string[] {
  return bracedWords(template).flatMap((word) => {
    const fix = fixFor(word, resources);
    // A key of Redis often starts with a fixed hash tag, such as `{jobs}:`.
    if (!fix && space.startsWith('redis:') && template.startsWith(`{${word}}`)) return [];
    const varying = wildcards ? 'write * for a part of the key that varies' : `use ${PLACEHOLDERS}`;
    const either = `${varying}. If the braces are part of the key, write a \\ after the {, in single quotes in YAML`;
    return `${quote(`{${word}}`)} is not a placeholder; ${fix ?? either}`;
  });
}

/** Unlike a fixed value, a name has no use for braces or a `*`, so there they are a slip. */
const NAME_FIELDS = ['attribute', 'column', 'field', 'generationField', 'index', 'table'];

function strayIn(text: string, field: string): string | undefined {
  const isName = NAME_FIELDS.includes(field);
  // An index may be a pattern.
  const takesStar = !isName || field === 'index';
  const part = parseTemplate(text).find(({ type }) => type !== 'literal' && !(type === 'wildcard' && takesStar));
  const slip = bracedWords(text).find((word) => isName || likelyFix(word));
  return part ? written(part) : slip && `{${slip}}`;
}

/** The placeholders in every key and value under `path`, none of which is filled in. */
export function strayPlaceholders(value: unknown, path: Path): CatalogProblem[] {
  if (Array.isArray(value)) return value.flatMap((item, position) => strayPlaceholders(item, [...path, position]));
  if (isMapping(value)) {
    return Object.entries(value).flatMap(([key, item]) =>
      [key, item].flatMap((each) => strayPlaceholders(each, [...path, key])),
    );
  }
  const found =
    typeof value === 'string' && /[{*]/.test(value) && strayIn(value, path.length === 3 ? String(path[2]) : '');
  const message = `has ${found}, but only a locator takes placeholders, and this would be taken literally; write the fixed text`;
  return found ? [{ path, message }] : [];
}
