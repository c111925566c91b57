// Finds what a customer must not read in free text: accounts, ARNs, the names of resources and stores, and key layouts.
import { kindOf } from '../stores/kinds.js';
import type { Catalog } from './catalog.js';

/** Each returns the first internal name in the text, if there is one. */
export interface CustomerText {
  /** A name that is an ordinary word passes, unless it is used as a name: "Uploaded files", but not "the files bucket". */
  inDescription(text: string): string | undefined;
  /** A reason is written for auditors, so a resource's or store's name passes only if some description has that word. */
  inReason(text: string): string | undefined;
}

/** Words that make a name of the word beside them. A "search index" or a "customer database" is plain English. */
const STORE = '(?:bucket|table|schema|prefix|stack)';

/** What is internal whether or not the catalog knows it. */
const SHAPES: readonly RegExp[] = [
  /\barn:\S*/i,
  /(?<!\d)(?:\d{12}|\d{4}[ -]\d{4}[ -]\d{4})(?!\d)/,
  // A Region, and a key's id.
  /\b[a-z]{2,4}-(?:[a-z]+-)?(?:north|south|east|west|central)[a-z]*-\d/i,
  /\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b|\bmrk-[\da-f]+/i,
  // An address, a host, or a qualified name.
  /\b[a-z][a-z\d]*:(?:\/\/|[a-z*])\S*/i,
  /\b[a-z][\w-]+\.[a-z][\w.-]+|\b\d{1,3}(?:\.\d{1,3}){3}\b/,
  // A key's layout, a path, or a name from code.
  /\{[^\s{}]+\}|[a-z]#\S*|\w+_\w+/i,
  /[a-z][\w-]*\/(?:[\w-]+\/|[\s*<]|$)|(?<!\S)\/[a-z]\S*|\b(?:alias|role)\/\S+/,
  new RegExp(
    `\\b(?:${STORE}|cluster|instance|vault|index|function) \\w+-[\\w-]+|\\b\\w+-[\\w-]+ (?:bucket|table)\\b`,
    'i',
  ),
];

const USED_AS_NAME = new RegExp(`(?=\\b(\\w+)\\s${STORE}\\b)|\\b${STORE}\\s(?=(\\w+))|["'\`‘“](\\w+)["'\`’”]`, 'gi');
const TOKEN = /[\p{L}\p{N}]+(?:[._-]+[\p{L}\p{N}]+)*/gu;
const WORD = /[\p{L}\p{N}]+/gu;
/** Free text, which holds no names of its own. */
const PROSE = new Set(['kind', 'description', 'retain', 'retention', 'approvedBy', 'inaccessibleBecause', 'ca', 'set']);
const LONGEST_WORD = 17;

const isOrdinary = (token: string): boolean =>
  /^(?:\p{L}\p{Ll}*|\p{Lu}+|\p{N}+)$/u.test(token) && token.length <= LONGEST_WORD;
const lower = (text: string): string => text.toLowerCase();

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return Object.entries(value ?? {}).flatMap(([key, each]) => (PROSE.has(key) ? [] : stringsIn(each)));
}

function tokensIn(texts: readonly string[]): string[] {
  return texts.flatMap((text) => text.match(TOKEN) ?? []).flatMap((token) => [token, ...token.split('.')]);
}

/** Every run of a token's parts, so that `app-db` is found in `app-db-snapshots`. */
function runsOf(token: string): string[] {
  const parts = token.split(/([._-]+)/).slice(0, 40);
  return parts.flatMap((_, from) =>
    parts.slice(from).map((_part, more) => parts.slice(from, from + more + 1).join('')),
  );
}

export function customerTextOf(catalogs: readonly Catalog[]): CustomerText {
  const targets = catalogs.flatMap((catalog) => catalog.targets);
  const stores = targets.flatMap(({ resource, config, place }) => [
    resource,
    ...stringsIn(kindOf(config).scanScope?.(config, place)),
  ]);
  const others = catalogs.flatMap(({ resources, exceptions, noTenantData, policy }) => [
    ...Object.keys(exceptions),
    ...stringsIn([Object.values(resources), Object.values(exceptions), policy.selfHosted]),
    ...[...noTenantData, ...policy.ignoreDrift].map(({ match }) => match),
  ]);
  const tokens = tokensIn([...stores, ...others]);
  const known = new Set(tokens.map(lower));
  const identifiers = new Set(tokens.filter((token) => !isOrdinary(token)).map(lower));

  function inDescription(written: string): string | undefined {
    const text = written
      .normalize('NFKC')
      .replace(/\p{Cf}/gu, '')
      .replace(/[\u2010-\u2013]/g, '-');
    const usedAsNames = [...text.matchAll(USED_AS_NAME)].map(([, before, after, quoted]) => before ?? after ?? quoted);
    return (
      (text.match(TOKEN) ?? []).flatMap(runsOf).find((run) => identifiers.has(lower(run))) ??
      usedAsNames.find((word) => word && known.has(lower(word))) ??
      SHAPES.map((shape) => shape.exec(text)?.[0]).find(Boolean)
    );
  }

  const shown = targets.map(({ config }) =>
    config.description && !inDescription(config.description) ? config.description : kindOf(config).plainWords.data,
  );
  const shownWords = new Set(shown.flatMap((text) => lower(text).match(WORD) ?? []));
  const unshown = new Set(stores.map(lower).filter((name) => !shownWords.has(name)));
  return {
    inDescription,
    inReason: (text) => inDescription(text) ?? text.match(WORD)?.find((word) => unshown.has(lower(word))),
  };
}
