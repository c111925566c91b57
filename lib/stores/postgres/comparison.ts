import { idProblem } from '../../core/tenant-id.js';
import type { Column } from '../sql/schema.js';
import { type Condition, columnOf, type Expression, quoted, when } from '../sql/sql.js';

// Each comparison is in the column's own type, which its index serves and which the server can hash.

export interface ColumnFacts extends Pick<Column, 'name' | 'notNull' | 'generated'> {
  /** Under any domains. */
  readonly type: string;
  readonly typeSchema: string;
  /** As SQL writes the column's own, with its length. */
  readonly declaredType: string;
  /** Its oid. */
  readonly collation: string;
  /** Whether its collation holds only identical strings equal. */
  readonly deterministic: boolean;
  /** It may name a large object, and no `lo_manage` trigger unlinks that with the row. */
  readonly largeObject: boolean;
}

export type PostgresColumn = Column & ColumnFacts;

const TEXT_TYPES = ['text', 'varchar', 'bpchar', 'citext'];
const INTEGER_BITS: Readonly<Record<string, number>> = { int2: 16, int4: 32, int8: 64 };

// Every spelling here is one that PostgreSQL parses.
const INTEGER = /^ *[+-]?\d{1,100} *$/;
const DECIMAL = /^ *[+-]?(\d{1,100}(\.\d{0,100})?|\.\d{1,100}) *$/;
const UUID = /^([0-9a-f]{4}-?){7}[0-9a-f]{4}$/i;

const LARGE_BOUND = /\{0,(\d{2,})\}/g;

function idTypeOf({ type }: ColumnFacts): Column['idType'] {
  if (TEXT_TYPES.includes(type)) return 'text';
  if (Object.hasOwn(INTEGER_BITS, type) || type === 'numeric') return 'integer';
  return type === 'uuid' ? 'uuid' : undefined;
}

/** Whether the text can be bound in the column's type, in any spelling. */
export function canHold({ type }: ColumnFacts, text: string): boolean {
  const bits = INTEGER_BITS[type];
  if (bits) return INTEGER.test(text) && BigInt.asIntN(bits, BigInt(text)) === BigInt(text);
  if (type === 'numeric') return DECIMAL.test(text);
  if (type === 'uuid') return UUID.test(text.replace(/^\{(.*)\}$/, '$1'));
  return !text.includes('\0');
}

export function typeOf({ type, typeSchema }: ColumnFacts): string {
  return `${typeSchema}.${quoted(type === 'varchar' ? 'text' : type)}`;
}

export function operatorOf({ type, typeSchema }: ColumnFacts): string {
  return type === 'citext' ? `OPERATOR(${typeSchema}.=)` : '=';
}

/** Whether a plain `=` between the two can use an index on either. */
export function comparesAlike(a: ColumnFacts, b: ColumnFacts): boolean {
  if (Object.hasOwn(INTEGER_BITS, a.type)) return Object.hasOwn(INTEGER_BITS, b.type);
  return ['text', 'varchar', 'uuid'].includes(a.type) && typeOf(a) === typeOf(b) && a.collation === b.collation;
}

/** PostgreSQL takes 20 times as long over a bound such as `{0,127}`, which a shorter text cannot pass anyway. */
function matching(text: Expression, pattern: string): Condition {
  const bounds = Array.from(pattern.matchAll(LARGE_BOUND), ([, bound]) => Number(bound));
  return (alias, bind) => {
    const fits = (each: string): string => `${text(alias, bind)} ~ ${bind(each)}`;
    if (bounds.length === 0) return fits(pattern);
    return `CASE WHEN octet_length(${text(alias, bind)}) <= ${Math.min(...bounds)}
      THEN ${fits(pattern.replace(LARGE_BOUND, '*'))} ELSE ${fits(pattern)} END`;
  };
}

export function postgresColumn(facts: ColumnFacts): PostgresColumn {
  const { name, type, declaredType, deterministic } = facts;
  const idType = idTypeOf(facts);
  const text: Expression = (alias) => `(${columnOf(alias, name)}::text COLLATE "C")`;
  const isEqualTo = (alias: string): string => `${columnOf(alias, name)} ${operatorOf(facts)}`;
  return {
    ...{ ...facts, idType, text },
    isLoose: type === 'citext' || !deterministic,
    textBetween(before, after) {
      const [head, tail] = [[...before].length, [...after].length];
      return when(
        (alias, bind) => `left(${text(alias, bind)}, ${head}) = ${bind(before)}
          AND right(${text(alias, bind)}, ${tail}) = ${bind(after)}`,
        (alias, bind) => `left(substr(${text(alias, bind)}, ${head + 1}), ${tail > 0 ? -tail : 2 ** 30})`,
      );
    },
    spells: (id) => !idType || idType === 'text' || (!idProblem(id, idType) && (type !== 'int8' || canHold(facts, id))),
    equals: (value) => (alias, bind) =>
      canHold(facts, value) ? `${isEqualTo(alias)} ${bind(value)}::${typeOf(facts)}` : 'FALSE',
    equalsAny(values) {
      const held = values.filter((value) => canHold(facts, value));
      return (alias, bind) => `${isEqualTo(alias)} ANY(${bind(held)}::${typeOf(facts)}[])`;
    },
    matches: (pattern) => matching(text, pattern),
    equalsFixed: (value) => (alias, bind) => `${columnOf(alias, name)} = ${bind(value)}`,
    // As text, since `json` has no equality.
    differsFrom: (value) => (alias, bind) =>
      value === null
        ? `num_nonnulls(${columnOf(alias, name)}) = 1`
        : `${text(alias, bind)} IS DISTINCT FROM (${bind(value)}::${declaredType})::text`,
  };
}

export function holdsLargeObject(columns: readonly PostgresColumn[]): Condition | undefined {
  const holders = columns.filter(({ largeObject }) => largeObject);
  if (holders.length === 0) return undefined;
  return (alias) => `EXISTS (SELECT FROM pg_largeobject_metadata object
    WHERE object.oid IN (${holders.map(({ name }) => columnOf(alias, name)).join(', ')}))`;
}

/** Several text expressions as one array, in which no collations clash. */
export function arrayOf(expressions: readonly Expression[]): Expression {
  return (alias, bind) => `ARRAY[${expressions.map((each) => `(${each(alias, bind)}) COLLATE "C"`).join(', ')}]`;
}
