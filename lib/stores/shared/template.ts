import { Fault } from '../../core/errors.js';
import { remembering } from '../../core/remembering.js';
import { ID_RULES, type TenantIdFormat } from '../../core/tenant-id.js';

/** Whose data. Every value has passed its id rule. */
export type Subject = {
  readonly tenantId: string;
  readonly generation: number;
  readonly aliases: Readonly<Record<string, string>>;
};

export type Link = { readonly type: 'link'; readonly resource: string; readonly field: string };

export type Fold = 'lower' | 'upper';

export type Placeholder =
  | { readonly type: 'tenant'; readonly fold?: Fold }
  | { readonly type: 'generation' }
  | { readonly type: 'alias'; readonly name: string; readonly fold?: Fold }
  | Link;

/** `{0..9}`, or `{00..15}`. Each number is padded with zeros to `width`. */
export type Range = { readonly type: 'range'; readonly from: number; readonly to: number; readonly width: number };

/** A wildcard, `*`, is any text without a `/`, or none. */
export type Variable = Placeholder | Range | { readonly type: 'wildcard' };

export type Part = Variable | { readonly type: 'literal'; readonly text: string };

const BRACED =
  /\{(?:(?:tenant|alias\.[A-Za-z]\w*)(?:\|(?:lower|upper))?|generation|\d{1,9}\.\.\d{1,9}|(?!alias\.)[A-Za-z][\w-]*\.(?:custom:)?[\p{L}_][\p{L}\p{N}_$-]*)\}/u;
const VARIABLE = new RegExp(`(${BRACED.source}|(?<!\\\\)\\*)`, 'u');
/** The backslash of `{\date}`, `\*` or `{app\.cache}`, which makes them text. Any other backslash is text itself. */
const ESCAPE = /(?<=\{)\\|\\(?=\*)|\\(?=\.[^{}]+\})(?<=\{[A-Za-z][\w-]*\\+)/g;
const NEEDS_ESCAPE = new RegExp(`(?=${BRACED.source}|\\{(?:[A-Za-z][\\w-]*)?\\\\)\\{`, 'gu');

function variableOf(text: string): Variable {
  if (text === '*') return { type: 'wildcard' };
  const [word = '', fold] = text.slice(1, -1).split('|');
  // Identities hash the parts, so one without a fold has no such key.
  const folding = fold ? { fold: fold as Fold } : {};
  if (word === 'generation') return { type: word };
  if (word === 'tenant') return { type: word, ...folding };
  const [from = '', to] = word.split('..');
  if (to) return { type: 'range', from: Number(from), to: Number(to), width: from.startsWith('0') ? from.length : 1 };
  const [resource = '', field = ''] = word.split('.');
  return resource === 'alias' ? { type: 'alias', name: field, ...folding } : { type: 'link', resource, field };
}

/** Any other brace is literal, so `{{tenant}}:` is a Redis hash tag. It remembers, since some ask for every item. */
export const parseTemplate: (template: string) => readonly Part[] = remembering((template) =>
  template.split(VARIABLE).flatMap((text, position): Part[] => {
    if (position % 2 === 1) return [variableOf(text)];
    return text ? [{ type: 'literal', text: text.replace(ESCAPE, '') }] : [];
  }),
);

/** A part as it is spelt in a template. */
export function written(part: Part): string {
  switch (part.type) {
    case 'literal':
      return part.text.replace(NEEDS_ESCAPE, '{\\').replaceAll('*', '\\*');
    case 'wildcard':
      return '*';
    case 'range':
      return `{${padded(part.from, part)}..${padded(part.to, part)}}`;
    case 'link':
      return `{${part.resource}.${part.field}}`;
    case 'generation':
      return '{generation}';
    default:
      return `{${part.type === 'alias' ? `alias.${part.name}` : 'tenant'}${part.fold ? `|${part.fold}` : ''}}`;
  }
}

export function isPlaceholder(part: Part): part is Placeholder {
  return part.type !== 'literal' && part.type !== 'range' && part.type !== 'wildcard';
}

export function foldOf(part: Part): Fold | undefined {
  return 'fold' in part ? part.fold : undefined;
}

export function folded(id: string, fold: Fold | undefined): string {
  if (!fold) return id;
  return fold === 'lower' ? id.toLowerCase() : id.toUpperCase();
}

function padded(shard: number, { width }: Range): string {
  return String(shard).padStart(width, '0');
}

/** Each number of a range, as it stands in a key. */
export function numbersOf(range: Range): string[] {
  return Array.from({ length: range.to - range.from + 1 }, (_, step) => padded(range.from + step, range));
}

/** One template for each number of its ranges, in order. Without a range, only itself. */
export function shardsOf(template: string): string[] {
  const pieces = template.split(VARIABLE).map((text, position) => {
    const part = position % 2 === 1 ? variableOf(text) : undefined;
    return part?.type === 'range' ? numbersOf(part) : [text];
  });
  return pieces.reduce((starts, choices) => starts.flatMap((start) => choices.map((choice) => start + choice)));
}

/** A template has at most one. */
export function linkIn(template: string): Link | undefined {
  return parseTemplate(template).find((part) => part.type === 'link');
}

export function formatOf(placeholder: Placeholder, tenantIds: TenantIdFormat): TenantIdFormat {
  return ({ tenant: tenantIds, generation: 'integer', alias: 'text', link: 'text' } as const)[placeholder.type];
}

/** The text of one part for a tenant. A range and a wildcard have no one text. */
export function valueFor(placeholder: Variable, subject: Subject, linked?: string): string {
  if (!isPlaceholder(placeholder))
    throw new Fault('unexpected', `A locator with a ${placeholder.type} was taken for one key.`);
  if (placeholder.type === 'link') {
    // An empty value in a prefix would reach every tenant's data.
    if (!linked) throw new Fault('unexpected', 'A locator with a link was given no value for it.');
    return linked;
  }
  if (placeholder.type === 'tenant') return folded(subject.tenantId, placeholder.fold);
  if (placeholder.type === 'generation') return String(subject.generation);
  const alias = Object.hasOwn(subject.aliases, placeholder.name) && subject.aliases[placeholder.name];
  if (!alias) throw new Fault('refused', `The job has no alias named ${placeholder.name}.`);
  return folded(alias, placeholder.fold);
}

/** Maps literals and the other parts separately, for syntaxes in which literals need escaping. */
export function mapTemplate(
  template: string,
  literal: (text: string) => string,
  variable: (part: Variable) => string,
): string {
  return parseTemplate(template)
    .map((part) => (part.type === 'literal' ? literal(part.text) : variable(part)))
    .join('');
}

/** `linked` is one value of the template's link, if it has one. It throws on a range or a wildcard. */
export function render(template: string, subject: Subject, linked?: string): string {
  return mapTemplate(template, String, (part) => valueFor(part, subject, linked));
}

/** The text on each side of the template's link, for one tenant. Without a link, all of it is `before`. */
export function aroundLink(template: string, subject: Subject): { readonly before: string; readonly after: string } {
  const parts = parseTemplate(template);
  const texts = parts.map((part) => (part.type === 'literal' ? part.text : valueFor(part, subject, ' ')));
  const at = parts.findIndex(({ type }) => type === 'link');
  return at < 0
    ? { before: texts.join(''), after: '' }
    : { before: texts.slice(0, at).join(''), after: texts.slice(at + 1).join('') };
}

/** The text before the first placeholder, range or wildcard, which every tenant's keys share. */
export function sharedPrefix(template: string): string {
  const [first] = parseTemplate(template);
  return first?.type === 'literal' ? first.text : '';
}

export function regExpLiteral(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

/** Regular expression source, with no capturing group, for what a part is in any tenant's key. A link is an id here. */
export function patternOf(part: Variable, tenantIds: TenantIdFormat): string {
  if (part.type === 'wildcard') return '[^/]*';
  if (part.type === 'range') return `(?:${numbersOf(part).reverse().join('|')})`;
  const { pattern } = ID_RULES[formatOf(part, tenantIds)];
  const fold = foldOf(part);
  return fold ? pattern.replaceAll('A-Z', '').replace(/a-[fz]/g, (letters) => folded(letters, fold)) : pattern;
}

/** Matches the start of a key of any tenant. The key fits exactly when the match covers all of it. */
export function anyTenantPattern(template: string, tenantIds: TenantIdFormat): RegExp {
  return new RegExp(`^${mapTemplate(template, regExpLiteral, (part) => patternOf(part, tenantIds))}`);
}
