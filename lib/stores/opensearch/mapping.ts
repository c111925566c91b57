import { hasUtf8Form } from '../shared/claims.js';
import { matches } from './names.js';

export interface Property {
  readonly type?: string;
  readonly index?: boolean;
  readonly doc_values?: boolean;
  readonly normalizer?: string;
  readonly ignore_above?: number;
  readonly path?: string;
  readonly properties?: Readonly<Record<string, Property>>;
  readonly fields?: Readonly<Record<string, Property>>;
}

export interface Mappings extends Pick<Property, 'properties'> {
  readonly _source?: { readonly enabled?: boolean; readonly includes?: string[]; readonly excludes?: string[] };
}

export interface Field extends Property {
  readonly name: string;
  /** Where a document holds it. For a subfield, that is its parent's name. */
  readonly sourcePath: string;
  /** The innermost nested object that it is in. */
  readonly nestedPath?: string;
}

const LARGEST: Readonly<Record<string, bigint>> = {
  byte: 2n ** 7n - 1n,
  short: 2n ** 15n - 1n,
  integer: 2n ** 31n - 1n,
  long: 2n ** 63n - 1n,
  unsigned_long: 2n ** 64n - 1n,
};

/** Lucene's limit. */
const MAX_TERM_BYTES = 32_766;
const PLAIN_INTEGER = /^(0|-?[1-9]\d*)$/;
const ANY_NUMBER = /^\s*[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?\s*$/i;

/** A hit has these beside its source, and every index can be searched by them. */
export function isMetadata(name: string): name is '_id' | '_routing' {
  return name === '_id' || name === '_routing';
}

export function fieldOf(mappings: Mappings, name: string): Field | undefined {
  if (isMetadata(name)) return { name, type: 'keyword', doc_values: false, sourcePath: name };
  let at: Property = mappings;
  let nestedPath: string | undefined;
  const path: string[] = [];
  for (const step of name.split('.')) {
    const children = at.properties ?? at.fields ?? {};
    const child = Object.hasOwn(children, step) && children[step];
    if (!child) return undefined;
    if (at.type === 'nested') nestedPath = path.join('.');
    if (at.properties) path.push(step);
    at = child;
  }
  return { ...at, name, sourcePath: path.join('.'), nestedPath };
}

/** The dotted names of the fields that hold values. Subfields are left out. */
export function leavesOf({ properties = {} }: Pick<Property, 'properties'>): string[] {
  return Object.entries(properties).flatMap(([name, child]) =>
    child.properties ? leavesOf(child).map((leaf) => `${name}.${leaf}`) : [name],
  );
}

/** A field in a nested object is searched only through a nested query. */
export function queryIn({ nestedPath }: Pick<Field, 'nestedPath'>, query: object): object {
  return nestedPath ? { nested: { path: nestedPath, query } } : query;
}

export function keepsWholeSource({ _source = {} }: Mappings): boolean {
  return _source.enabled !== false && !_source.includes?.length && !_source.excludes?.length;
}

export function isInSource({ _source = {} }: Mappings, path: string): boolean {
  const { enabled = true, includes = [], excludes = [] } = _source;
  const lineage = path.split('.').map((_, depth, steps) => steps.slice(0, depth + 1).join('.'));
  const covers = (pattern: string): boolean => lineage.some((name) => matches(pattern, name));
  return enabled && (includes.length === 0 || includes.some(covers)) && !excludes.some(covers);
}

/** Why a search of the field for `value` could miss the tenant's documents, or find another's. A link has no one value. */
export function inexactness(field: Field, value: string | undefined): string | undefined {
  const { type = 'object', ignore_above: longest = Number.POSITIVE_INFINITY } = field;
  if (field.index === false) return 'is not indexed';
  if (type === 'alias') return `is an alias of ${field.path}`;
  if (type === 'keyword') {
    if (field.normalizer) return 'has a normalizer, which can make two ids alike';
    return value !== undefined && value.length > longest
      ? `ignores values over ${longest} characters, and this tenant's is longer`
      : undefined;
  }
  const largest = LARGEST[type];
  if (largest === undefined) return `has the type ${type}, which cannot be matched exactly`;
  if (value === undefined) return undefined;
  // OpenSearch would take 007 or 7.0 for another tenant's 7.
  return /^(0|[1-9]\d*)$/.test(value) && BigInt(value) <= largest
    ? undefined
    : `has the type ${type}, and this tenant's value is not a plain number that fits it`;
}

/**
 * Those of a link's values that a field of this type can have indexed, since one that it cannot would fail the whole
 * query. Returns instead why a search could go wrong, and the fix.
 */
export function termsFor(
  values: readonly string[],
  type = 'keyword',
  longest = Number.POSITIVE_INFINITY,
): string[] | string {
  const largest = LARGEST[type];
  if (largest === undefined) {
    if (values.some(({ length }) => length > longest)) {
      return `ignores values over ${longest} characters, is not kept in _source, and the link has a longer one. Reindex`;
    }
    return values.filter((value) => Buffer.byteLength(value) <= MAX_TERM_BYTES && hasUtf8Form(value));
  }
  if (values.some((value) => ANY_NUMBER.test(value) && !PLAIN_INTEGER.test(value))) {
    return `has the type ${type}, and the link has a value that is not a plain whole number, as 007 and 7.0 are not. Correct the value or link to another field`;
  }
  const smallest = type === 'unsigned_long' ? 0n : -largest - 1n;
  return values.filter((value) => PLAIN_INTEGER.test(value) && BigInt(value) >= smallest && BigInt(value) <= largest);
}

/** Asking for the doc values of a field that has none fails the search. */
export function hasDocValues({ type = 'object', doc_values, nestedPath }: Field): boolean {
  return (type === 'keyword' || Object.hasOwn(LARGEST, type)) && doc_values !== false && !nestedPath;
}

/** The field that a document holds, or one of its subfields, if any of them can be searched exactly. */
export function exactFieldNear(mappings: Mappings, path: string, value: string | undefined): Field | undefined {
  const subfields = Object.keys(fieldOf(mappings, path)?.fields ?? {}).map((name) => `${path}.${name}`);
  return [path, ...subfields]
    .map((name) => fieldOf(mappings, name))
    .find((field) => field && !inexactness(field, value));
}
