import type { SoughtId } from '../../coverage/coverage.js';
import { followsName } from '../../coverage/mentions.js';
import { type Span, tokenFinder } from '../../coverage/tokens.js';
import { regExpLiteral } from '../../shared/template.js';
import { type Condition, type Expression, when } from '../sql.js';
import { membersOf } from './cells.js';
import type { Searching } from './searching.js';

// The server finds the texts that may hold an id, and sends only the parts around it. These are then read exactly.
// Each pattern means the same to PostgreSQL, to ICU and to JavaScript.

/** A text up to this long is sent whole. */
const SHORT = 200;
const SHORT_JSON = 500;
/** How far back the name of a list is sought. Some servers send a whole text, with any number of matches. */
const LONGEST_LIST = 20_000;
const NEARBY = '[A-Za-z0-9_.@|\\u0080-\\uffff-]{0,100}';
const LABEL = `[A-Za-z0-9_]{1,60}\\\\?["']?[:=/#] ?(?:\\[[^\\]]*|\\\\?["'])?`;
const JSON_ID_FIELD = '"[A-Za-z_]{0,60}ids?": ?(?:\\[[^\\]]*\\]|"[^"]*"|[0-9]+)';
const JSON_ID_FIELDS = new RegExp(JSON_ID_FIELD, 'gi');

/** Where a common id is sought only after a name for it, as in `{"org_id": 7}`. */
export interface Needle {
  readonly sought: SoughtId;
  readonly needsLabel: boolean;
}

/** True of every text that `spanFinder` finds the id in. */
export function mayHold(searching: Searching, text: Expression, { sought, needsLabel }: Needle): Condition {
  const id = sought.id.toLowerCase();
  const stems = sought.names.map((name) => [...name.replace(/y$/, '')].join('[_-]?')).join('|');
  const label = needsLabel ? `(?:${stems})[a-z_]{0,6}[^a-z0-9]{0,4}(?:\\[[^\\]]*)?` : '';
  const pattern = `${label}(?:^|[^a-z0-9]|\\\\[nrt])${regExpLiteral(id)}(?:$|[^a-z0-9])`;
  const lower = searching.lower(text);
  return (t, bind) => `CASE WHEN POSITION(${bind(id)} IN ${lower(t, bind)}) > 0
    THEN ${searching.matches(lower, pattern)(t, bind)} ELSE FALSE END`;
}

function excerptsIfLong(searching: Searching, text: Expression, pattern: string, short: number): Expression {
  return (t, bind) => `CASE WHEN CHAR_LENGTH(${text(t, bind)}) <= ${short} THEN ${text(t, bind)}
    ELSE ${searching.excerpts(text, pattern)(t, bind)} END`;
}

export function excerptsOf(searching: Searching, text: Expression, needle: Needle): Expression {
  const start = needle.needsLabel ? `(?:${LABEL})?` : '\\\\?';
  const pattern = `${start}${NEARBY}${regExpLiteral(needle.sought.id)}${NEARBY}`;
  return when(mayHold(searching, text, needle), excerptsIfLong(searching, text, pattern, SHORT));
}

/** JSON writes a line break with a letter, which is no part of the next word. */
export const unescaped = (text: string): string => text.replace(/(?<!\\)\\[nrt]/g, '  ');

function isLabelled(text: string, span: Span, names: readonly string[]): boolean {
  const near = text.slice(Math.max(0, span.start - LONGEST_LIST), span.start);
  const opened = near.lastIndexOf('[') + 1;
  const before = (opened > 0 && !near.includes(']', opened) ? near.slice(0, opened) : near).slice(-SHORT);
  // Prose is not a label, and `"max_accounts": 7` is a count.
  if (/(?:[\p{L},.] +|s\\?["']: ?)$/u.test(before)) return false;
  return followsName(before, { start: before.length, end: before.length }, names);
}

export function spanFinder({ sought, needsLabel }: Needle): (text: string) => Span[] {
  const find = tokenFinder(sought.id);
  return needsLabel ? (text) => find(text).filter((span) => isLabelled(text, span, sought.names)) : find;
}

/** True of every JSON text with an id field for one of the names. Their last letters keep the pattern short. */
export function hasIdFields(searching: Searching, text: Expression, names: readonly string[]): Condition {
  const endings = new Set(names.map((name) => [...name.replace(/y$/, '')].slice(-3).join('_?')));
  return searching.matches(searching.lower(text), `(?:${[...endings].join('|')})(?:y|ies|e?s)?_?(?:uu|gu)?ids?":`);
}

/** The fields of a JSON text that are named like ids. */
export function idFieldsOf(searching: Searching, text: Expression): Expression {
  return excerptsIfLong(searching, text, JSON_ID_FIELD, SHORT_JSON);
}

export function idFieldsIn(excerpts: string): { readonly name: string; readonly values: readonly string[] }[] {
  return Array.from(excerpts.matchAll(JSON_ID_FIELDS), ([field]) => {
    const [, name = '', value = ''] = /^"(\w*)":(.*)$/s.exec(field) ?? [];
    // An excerpt ends at the first quote, escaped or not.
    return { name, values: value.includes('\\') ? [] : membersOf(value) };
  });
}
