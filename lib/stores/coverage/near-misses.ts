import { linkIn, parseTemplate } from '../shared/template.js';
import type { SoughtId } from './coverage.js';
import type { Item, Rule } from './items.js';
import type { Judged } from './standing.js';
import { tokenFinder } from './tokens.js';

// Names and the members of sets need no declarations, and an id such as `7` is not sought in them. So nothing else
// would show that `order-{tenant}` was meant for `orders-7`. A near miss counts only if its rule reads nobody's id.

const wordsIn = (text: string): string[] => text.toLowerCase().match(/\p{L}+/gu) ?? [];

/** They differ by at most one letter, or by two that are swapped. */
function isAlike(a: string, b: string): boolean {
  if (Math.min(a.length, b.length) < 3) return a === b;
  let same = 0;
  while (same < a.length && a[same] === b[same]) same++;
  const [x, y] = [a.slice(same), b.slice(same)];
  const swapped = y.charAt(1) + y.charAt(0) + y.slice(2);
  return [y, y.slice(1)].includes(x.slice(1)) || x === y.slice(1) || x === swapped;
}

/** They have the same words, spelt nearly alike, but for one that is missing or extra. */
function resembles(locator: readonly string[], name: readonly string[]): boolean {
  const [fewer, more] = locator.length <= name.length ? [locator, name] : [name, locator];
  if ((name.length === 0 && locator.length > 0) || more.length > fewer.length + 1) return false;
  return fewer.every((word) => more.some((each) => isAlike(word, each)));
}

/** Whether a name holds a common id of the tenant's, and is otherwise nearly what the rule looks for. */
function inNames({ tests }: Rule, ids: readonly string[]): (item: Item) => boolean {
  const finders = ids.map(tokenFinder);
  const locators = tests.map(({ template, match }) => ({
    words: parseTemplate(template).flatMap((part) => (part.type === 'literal' ? wordsIn(part.text) : [])),
    match,
  }));
  return ({ key }) =>
    finders
      .flatMap((find) => find(key))
      .some(({ start, end }) =>
        locators.some(({ words, match }) =>
          resembles(words, wordsIn(`${key.slice(0, start)} ${match === 'exact' ? key.slice(end) : ''}`)),
        ),
      );
}

export function nearMissOf(rule: Rule, sought: readonly SoughtId[], namesOnly = false): (judged: Judged) => boolean {
  const ids = sought.filter(({ isCommon }) => isCommon).map(({ id }) => id);
  if (namesOnly) {
    const isNear = inNames(rule, ids);
    return ({ item, standing }) => standing === 'unaccounted' && isNear(item);
  }
  if (ids.length === 0 || !rule.member || linkIn(rule.member.template)) return () => false;
  return ({ item: { fields = [] }, fits, standing }) =>
    fits.some((fit) => fit.rule === rule) &&
    fields.some(([on, text]) => ids.includes(text) && (standing === 'kept' || on === rule.member?.on));
}
