import { regExpLiteral } from '../shared/template.js';

export interface Span {
  readonly start: number;
  readonly end: number;
}

const ALPHANUMERIC = '[\\p{L}\\p{N}]';
const JOINER = /[_.@|-]/;
const ID_CHARACTER = /[A-Za-z0-9_.@|-]/;
/** How many tokens on each side of an id may be part of a longer one. */
const REACH = 3;

/** Finds an id as a whole token, in any letter case. A token ends at any character that is not a letter or a digit. */
export function tokenFinder(id: string): (text: string) => Span[] {
  const anywhere = new RegExp(regExpLiteral(id), 'i');
  const pattern = new RegExp(`(?<!${ALPHANUMERIC})${regExpLiteral(id)}(?!${ALPHANUMERIC})`, 'giu');
  return (text) =>
    anywhere.test(text)
      ? Array.from(text.matchAll(pattern), ({ index }) => ({ start: index, end: index + id.length }))
      : [];
}

/** The longer ids that a match could be part of, shortest first: `acme-test` and `acme-test.zip` in `x/acme-test.zip`. */
export function longerIdsAround(text: string, span: Span): string[] {
  const edges = (from: number, step: 1 | -1): number[] => {
    const ahead = (at: number): string => text.charAt(step > 0 ? at : at - 1);
    const found = [from];
    for (let at = from; found.length <= REACH && ID_CHARACTER.test(ahead(at)); ) {
      while (JOINER.test(ahead(at))) at += step;
      if (!ID_CHARACTER.test(ahead(at))) break;
      while (ID_CHARACTER.test(ahead(at)) && !JOINER.test(ahead(at))) at += step;
      found.push(at);
    }
    return found;
  };
  return edges(span.start, -1)
    .flatMap((start) => edges(span.end, 1).map((end) => text.slice(start, end)))
    .slice(1)
    .filter((id) => id.length <= 128)
    .sort((a, b) => a.length - b.length);
}
