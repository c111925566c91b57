import type { KeyTest, Locator } from '../kind.js';
import { linkIn, parseTemplate } from './template.js';

/** All that a locator tests, its own test first. */
export function testsOf(locator: Locator): KeyTest[] {
  return [locator, ...(locator.and ?? [])];
}

/** A locator for the items that pass every test. Its own is the one with a link, or else the first with an id. */
export function allOf(first: KeyTest, ...more: readonly KeyTest[]): Locator {
  const tests = [first, ...more];
  const hasId = ({ template }: KeyTest): boolean =>
    parseTemplate(template).some(({ type }) => type === 'tenant' || type === 'alias');
  const own = tests.find(({ template }) => linkIn(template)) ?? tests.find(hasId) ?? first;
  return more.length === 0 ? own : { ...own, and: tests.filter((test) => test !== own) };
}
