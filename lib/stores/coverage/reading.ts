import type { TenantIdFormat } from '../../core/tenant-id.js';
import {
  folded,
  isPlaceholder,
  type Part,
  parseTemplate,
  patternOf,
  regExpLiteral,
  type Subject,
  written,
} from '../shared/template.js';
import type { Test } from './items.js';

/** What a locator makes of one text. */
export interface Reading {
  /** The tenant ids and aliases that it holds. */
  readonly ids: readonly string[];
  /** `earlier` is the subject's id with another generation. Without an id, the text is `anyone`'s. */
  readonly whose: 'subject' | 'earlier' | 'other' | 'anyone';
  readonly linked?: string;
}

export interface Tenancy {
  readonly subject: Subject;
  readonly tenantIds: TenantIdFormat;
}

type IdPart = Extract<Part, { type: 'tenant' | 'alias' }>;

const isId = (part: Part): part is IdPart => part.type === 'tenant' || part.type === 'alias';

/** Reads a text as the locator would for any tenant. It is written apart from the eraser's matching, on purpose. */
export function readerOf(
  { template, match }: Omit<Test, 'on'>,
  { subject, tenantIds }: Tenancy,
): (text: string) => Reading | undefined {
  const parts = parseTemplate(template);
  const captured: readonly Part[] = parts.filter(isPlaceholder);
  const ownId = (part: IdPart): string =>
    folded(part.type === 'tenant' ? subject.tenantId : (subject.aliases[part.name] ?? ''), part.fold);
  const compile = (id: (part: IdPart) => string): RegExp => {
    const source = parts.map((part) => {
      if (isId(part)) return `(${id(part)})`;
      if (part.type === 'literal') return regExpLiteral(part.text);
      const pattern = part.type === 'link' && match === 'exact' ? '[^]+' : patternOf(part, tenantIds);
      return captured.includes(part) ? `(${pattern})` : pattern;
    });
    return new RegExp(`^${source.join('')}${match === 'exact' ? '$' : ''}`);
  };
  const [anyones, subjects] = [
    compile((part) => patternOf(part, tenantIds)),
    compile((part) => regExpLiteral(ownId(part))),
  ];
  const hasId = parts.some(isId);

  return (text) => {
    const own = hasId ? subjects.exec(text) : null;
    const found = own ?? anyones.exec(text);
    if (!found) return undefined;
    let ids: string[] = [];
    let linked: string | undefined;
    let isCurrent = true;
    captured.forEach(({ type }, n) => {
      const value = found[n + 1] as string;
      if (type === 'link') linked = value;
      else if (type === 'generation') isCurrent &&= value === String(subject.generation);
      else ids = ids.length === 0 ? [value] : [...ids, value];
    });
    if (hasId && !own) return { ids, linked, whose: 'other' };
    if (!isCurrent) return { ids, linked, whose: 'earlier' };
    return { ids, linked, whose: hasId ? 'subject' : 'anyone' };
  };
}

/** Names a key that starts as the locator's keys do, up to its first id: `TENANT#{tenant}#*`. It quotes no id. */
export function stemNamer(
  template: string,
  tenantIds: TenantIdFormat,
): ((key: string) => string | undefined) | undefined {
  const [first, second] = parseTemplate(template);
  const id = first && isId(first) ? first : second;
  if (!id || !isId(id) || (id !== first && first?.type !== 'literal')) return undefined;
  // With no text before it, any word passes for an id.
  if (id === first && (id.type !== 'tenant' || tenantIds !== 'uuid')) return undefined;
  const before = first?.type === 'literal' ? first.text : '';
  const start = new RegExp(`^${regExpLiteral(before)}${patternOf(id, tenantIds)}`);
  const stem = before + written(id);
  return (key) => {
    const length = start.exec(key)?.[0].length;
    if (length === undefined) return undefined;
    const next = key.charAt(length);
    return next ? `${stem}${/[!-/:-@[-`{-~]/.test(next) ? next : ''}*` : stem;
  };
}
