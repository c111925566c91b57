// Braces are literal unless they hold a placeholder, so a slip would look for data that does not exist, and find none.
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

function fixFor(word: string, resources: ReadonlySet<string>): string | undefined {
  const [resource = '', ...field] = word.split(/[.:|]/).map((each) => each.trim());
  if (field.length > 0 && resources.has(resource)) {
    return `a link is {${resource}.FIELD}, with one FIELD of letters, digits, _ - or $ that starts with a letter or _`;
  }
  return likelyFix(word) ?? (/(^id|Id|ID|[-_]id)$/.test(word) ? `use ${PLACEHOLDERS}` : undefined);
}

/** What stands in literal braces, other than those that were escaped. */
function bracedWords(text: string): string[] {
  return parseTemplate(text.replace(/\{[A-Za-z][\w-]*\\+\.[^{}]+\}/g, ' ')).flatMap((part) =>
    part.type === 'literal' ? [...part.text.matchAll(/\{([^{}]*)\}/g)].map(([, word = '']) => word) : [],
  );
}

export function misspellings(template: string, resources: ReadonlySet<string>): string[] {
  return bracedWords(template).flatMap((word) => {
    const fix = fixFor(word, resources);
    return fix ? [`${quote(`{${word}}`)} is not a placeholder; ${fix}`] : [];
  });
}

function placeholderIn(text: string): string | undefined {
  const part = parseTemplate(text).find((each) => each.type !== 'literal' && each.type !== 'wildcard');
  // JSON in a fixed value has quotes, so it is no slip.
  const slip = bracedWords(text).find((word) => !word.includes('"') && likelyFix(word));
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
  const found = typeof value === 'string' && value.includes('{') && placeholderIn(value);
  const message = `has ${found}, but only a locator takes placeholders, and this would be taken literally; write the fixed text`;
  return found ? [{ path, message }] : [];
}
