import { linkIn, sharedPrefix, written } from '../shared/template.js';
import { type Fit, textsOf } from './fits.js';
import type { Item, Rule, Test } from './items.js';
import { stemNamer, type Tenancy } from './reading.js';
import type { Span } from './tokens.js';

const SEPARATOR = /[/#:=]/;
const SEGMENT = /[^/#:=]+/g;
const LONGEST_WORD = 40;
const LONGEST_EXAMPLE = 200;

/** The start of a segment that many keys may share: all of `thumbs` and `v2`, `order_` of `order_81`, none of `8f3a`. */
function fixedStart(segment: string): string {
  const isWord = segment.length <= LONGEST_WORD && /^(?:[^\d@]*|v\d)$/i.test(segment);
  if (isWord && !/^[a-f]{1,2}$|^[a-f]{8}/i.test(segment)) return segment;
  return /^(?![a-f]+[_.-])\$?\p{L}{2,20}[_-]/iu.exec(segment)?.[0] ?? '';
}

/** With `*` for each segment that looks like an id or a date. */
export function generalised(text: string): string {
  return text.replace(SEGMENT, (segment) => (fixedStart(segment) === segment ? segment : `${fixedStart(segment)}*`));
}

export function cut(text: string): string {
  return text.length > LONGEST_EXAMPLE ? `${text.slice(0, LONGEST_EXAMPLE - 1)}…` : text;
}

export function exampleOf({ key, keys }: Item): string {
  return cut([...new Set([key, ...keys.slice(0, 2).map(([, text]) => text)])].join(' '));
}

/**
 * Names a key by its fixed start, as `noTenantData` would declare it: `thumbs/*`. The name depends on no other key, so
 * it is the same in each scan. It reaches one segment past what the key shares with a locator.
 */
export function shapeNamer(rules: readonly Rule[], { tenantIds }: Tenancy): (item: Item) => string {
  const tests = rules.flatMap(({ tests }) => tests);
  const starts = [...new Set(tests.map(({ template }) => sharedPrefix(template)))].filter(Boolean);
  const stems = tests.flatMap(({ on, template }) => {
    const name = stemNamer(template, tenantIds);
    return name ? [{ on, name }] : [];
  });
  return ({ key, keys }) => {
    for (const { on, name } of stems) {
      const stem = keys.some(([each, text]) => each === on && text === key) && name(key);
      if (stem) return stem;
    }
    for (const { 0: segment, index } of key.matchAll(SEGMENT)) {
      const end = index + segment.length;
      if (end < key.length && starts.some((start) => start.startsWith(key.slice(0, end + 1)))) continue;
      const fixed = fixedStart(segment);
      if (fixed !== segment) return `${key.slice(0, index)}${fixed}*`;
      return end === key.length ? key : `${key.slice(0, end + 1)}*`;
    }
    return `${key.slice(0, LONGEST_WORD)}*`;
  };
}

/** Whether a name from `shapeNamer` stands for keys with no fixed start, such as `ann` or a UUID. */
export function isBare(name: string): boolean {
  return name === '*' || !/[*/#:=]/.test(name);
}

/** Names the keys that a link could fit. Each folder has to be borne out by itself, as `thumbs/` beside `blobs/` does. */
export function linkedName({ rule: { tests }, linked = '' }: Fit, item: Item): string {
  const { on, template } = tests.find((test) => linkIn(test.template)) as Test;
  const name = `${sharedPrefix(template)}${/^[a-z][a-z_-]{2,20}\//.exec(linked)?.[0] ?? ''}*`;
  return textsOf(item, on).includes(item.key) ? name : `${on}=${name}`;
}

/** A locator for a text that holds an id at `span`. Before the id, it has `*` for each segment that varies. */
export function locatorAround(text: string, span: Span, placeholder: string): Omit<Test, 'on'> {
  const before = generalised(written({ type: 'literal', text: text.slice(0, span.start) }));
  const after = written({ type: 'literal', text: text.slice(span.end) });
  const at = after.search(SEPARATOR);
  const rest = (at < 0 ? after : after.slice(0, at + 1)).replace(/^([-_.])\d(?!\d)/, '$1{0..9}');
  return { template: before + placeholder + rest, match: at < 0 ? 'exact' : 'prefix' };
}

/** What the keys of an item look like, with `placeholder` for the id at `span` of one of them. */
export function shapeOf({ key, keys }: Item, marked?: { text: string; span: Span; placeholder: string }): string {
  const shown = new Set([key, ...keys.slice(0, 2).map(([, text]) => text)]);
  const shapes = [...shown].map((text) => {
    if (text !== marked?.text) return generalised(text);
    const { span, placeholder } = marked;
    const after = text.slice(span.end);
    const at = after.search(SEPARATOR);
    return generalised(text.slice(0, span.start)) + placeholder + (at < 0 ? after : `${after.slice(0, at + 1)}*`);
  });
  return cut(shapes.join(' '));
}
