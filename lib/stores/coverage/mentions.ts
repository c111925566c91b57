import { remembering } from '../../core/remembering.js';
import type { Search, SoughtId, SoughtLink } from './coverage.js';
import type { Field } from './items.js';
import { isNamedFor, nameOf } from './names.js';
import { type Span, tokenFinder } from './tokens.js';

/** One of the tenant's ids, or what may be one of its linked values, in a key or a field. */
export interface Mention {
  readonly on: string;
  readonly text: string;
  readonly span: Span;
  /** With the fold that gives this spelling, if there is one. */
  readonly placeholder: string;
  /** The id has another letter case here. */
  readonly isRespelt?: boolean;
  /** All of a field whose name is just what the catalog calls such an id, so it says whose the item is. */
  readonly namesOwner?: boolean;
  /** It follows a word that usually means a tenant, but that the catalog does not use. */
  readonly isLikely?: boolean;
  /** It counts only if the text at `span` is among this link's values. */
  readonly link?: SoughtLink;
}

const LAST_SEGMENT = /([\p{L}\p{N}_-]*[\p{L}\p{N}])[^\p{L}\p{N}]+$/u;
const LONGEST_NAME = 80;

/** The placeholder, with the fold that gives this spelling of its id. Undefined if none does. */
export function spelt({ id, placeholder }: SoughtId, text: string): string | undefined {
  if (text === id) return placeholder;
  if (text === id.toLowerCase()) return placeholder.replace('}', '|lower}');
  return text === id.toUpperCase() ? placeholder.replace('}', '|upper}') : undefined;
}

/** Whether the segment before a span is named for it, as in `TENANT#7`, `org_id=7` and `{"orgId":7}`. */
export function followsName(text: string, { start }: Span, names: readonly string[]): boolean {
  const segment = LAST_SEGMENT.exec(text.slice(Math.max(0, start - LONGEST_NAME), start))?.[1];
  if (segment === undefined || /\d$/.test(segment)) return false;
  // A name as short as `t` ends too many other words.
  return names.includes(nameOf(segment)) || isNamedFor(segment, names.filter(isLong));
}

const isLong = (name: string): boolean => name.length > 2;

export function idFinder(sought: SoughtId): (field: Field, found: Mention[]) => void {
  const { id, names, likelyNames = [], isCommon } = sought;
  const find = tokenFinder(id);
  const long = names.filter(isLong);
  const isNamed = remembering((name) => isNamedFor(name, long));
  const isOwners = remembering((name) => long.includes(nameOf(name)));
  return ([on, text], found) => {
    for (const span of find(text)) {
      const isWhole = text.length === id.length;
      const isUnnamed = isCommon && !(isWhole ? isNamed(on) : followsName(text, span, names));
      if (isUnnamed && !followsName(text, span, likelyNames)) continue;
      const seen = text.slice(span.start, span.end);
      const [placeholder, namesOwner] = [spelt(sought, seen) ?? sought.placeholder, isWhole && isOwners(on)];
      found.push({ on, text, span, placeholder, isRespelt: seen !== id, namesOwner, isLikely: isUnnamed });
    }
  };
}

function segmentsNamedFor(names: readonly string[]): RegExp {
  const spellings = names.map((name) => [...name].join('[_-]?').replace(/y$/, '(?:y|ies)'));
  return new RegExp(`(?<!\\p{L})(?:${spellings.join('|')})(?:e?s)?(?:[_-]?id[/#:=_-]+|[/#:=_-]+)([^/#:]+)`, 'giu');
}

export function linkFinder(link: SoughtLink): (field: Field, found: Mention[], isKey: boolean) => void {
  const { placeholder, names } = link;
  const isNamed = remembering((name) => isNamedFor(name, names));
  const segments = segmentsNamedFor(names);
  return ([on, text], found, isKey) => {
    if (text && isNamed(on)) found.push({ on, text, span: { start: 0, end: text.length }, placeholder, link });
    if (!isKey) return;
    for (const { 0: all, 1: value = '', index } of text.matchAll(segments)) {
      const start = index + all.length - value.length;
      // The value may have a file's extension after it.
      for (const { length } of new Set([value, value.replace(/(?<=.)\.\w+$/, '')])) {
        found.push({ on, text, span: { start, end: start + length }, placeholder, link });
      }
    }
  };
}

/** Finds all that a search seeks in some keys, or in some fields. */
export function mentionFinder({ ids, links }: Search): (fields: readonly Field[], areKeys: boolean) => Mention[] {
  const finders = [...ids.map(idFinder), ...links.map(linkFinder)];
  return (fields, areKeys) => {
    const found: Mention[] = [];
    for (const find of finders) for (const field of fields) find(field, found, areKeys);
    return found;
  };
}

/** Leaves out each text that turns out not to be one of its link's values. */
export async function confirmed<Each extends { readonly mention: Mention }>(
  all: readonly Each[],
  signal: AbortSignal,
): Promise<Each[]> {
  const textOf = ({ text, span }: Mention): string => text.slice(span.start, span.end);
  const known = new Map<SoughtLink | undefined, ReadonlySet<string>>();
  for (const link of new Set(all.flatMap(({ mention }) => mention.link ?? []))) {
    const asked = all.filter(({ mention }) => mention.link === link).map(({ mention }) => textOf(mention));
    known.set(link, await link.values.has([...new Set(asked)], signal));
  }
  return all.filter(({ mention }) => known.get(mention.link)?.has(textOf(mention)) ?? true);
}
