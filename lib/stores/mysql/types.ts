import type { Column } from '../sql/schema.js';
import { hexLiteral, isCharacters, literal, toBytes } from './literals.js';

// MySQL compares a string with a number as doubles, so that 'acme' = 0 and '7abc' = 7. Each value is therefore written
// in its column's own type, or not at all.

export interface ColumnFacts extends Pick<Column, 'name' | 'type' | 'notNull' | 'generated'> {
  /** Null in a column that holds no characters. */
  readonly charset: string | null;
  readonly collation: string | null;
  readonly bytes: number;
}

export interface DataType {
  readonly idType?: Column['idType'];
  /** Turns a column into something whose bytes are its text in UTF-8. */
  text(column: string): string;
  /** Undefined if the type cannot hold the text. */
  literal(text: string): string | undefined;
  /** For a type whose values survive being read and written back, and sort as they compare. */
  readonly key?: { read(column: string): string; literal(read: string): string };
}

const INTEGER = /^ *[+-]?\d{1,65} *$/;
const DECIMAL = /^ *[+-]?(\d{1,65}(\.\d{0,30})?|\.\d{1,30}) *$/;
const UUID = /^([0-9a-f]{4}-?){7}[0-9a-f]{4}$/i;
const MOMENT = /^(\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?Z?)?|-?\d{2,3}:\d\d:\d\d(\.\d{1,6})?)$/;
/** What the character sets hold that do not hold everything, where that is simple to say. */
const REPERTOIRES: Readonly<Record<string, RegExp>> = {
  ascii: /^\p{ASCII}*$/u,
  latin1: /^[\p{ASCII}\u00a0-\u00ff€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ\u0081\u008d\u008f\u0090\u009d]*$/u,
  utf8: /^[^\u{10000}-\u{10ffff}]*$/u,
  utf8mb3: /^[^\u{10000}-\u{10ffff}]*$/u,
};

const same = (text: string): string => text;
const asHex = (column: string): string => `HEX(${column})`;

function numeric(spelling: RegExp, idType?: 'integer'): DataType {
  // Adding zero drops the padding of ZEROFILL.
  const text = (column: string): string => `${column} + 0`;
  const literalOf = (value: string): string | undefined => (spelling.test(value) ? value.trim() : undefined);
  return { idType, text, literal: literalOf, key: { read: text, literal: (read) => literalOf(read) ?? 'NULL' } };
}

function characters({ type, charset, collation }: ColumnFacts): DataType {
  const repertoire = REPERTOIRES[charset ?? ''];
  const inHex = { read: asHex, literal: (hex: string) => `${hexLiteral(hex, charset ?? '')} COLLATE ${collation}` };
  const key = charset === 'utf8mb4' ? { read: (column: string) => `CAST(${column} AS BINARY)`, literal } : inHex;
  return {
    idType: 'text',
    text: (column) => `CONVERT(${column} USING utf8mb4)`,
    literal(text) {
      if (!isCharacters(text) || repertoire?.test(text) === false) return undefined;
      const isNative = charset === 'utf8mb4' || repertoire;
      return isNative ? literal(text) : `CONVERT(${literal(text)} USING ${charset}) COLLATE ${collation}`;
    },
    // These two sort by their members' numbers.
    key: type === 'enum' || type === 'set' ? numeric(INTEGER).key : key,
  };
}

function binary({ type, bytes }: ColumnFacts): DataType {
  const padding = type === 'binary' ? bytes : 0;
  return {
    idType: 'text',
    text: (column) => (padding ? `TRIM(TRAILING X'00' FROM ${column})` : column),
    literal(text) {
      const hex = toBytes(text).toString('hex');
      return hexLiteral(hex.padEnd(2 * padding, '0'));
    },
    key: { read: asHex, literal: hexLiteral },
  };
}

const BINARY_UUID: DataType = {
  idType: 'uuid',
  text: (column) =>
    [9, 14, 19, 24].reduce(
      (text, at) => `INSERT(${text}, ${at}, 0, '-')`,
      `LOWER(CONVERT(HEX(${column}) USING ascii))`,
    ),
  literal: (text) => (UUID.test(text) ? hexLiteral(text) : undefined),
  key: { read: asHex, literal: hexLiteral },
};

const NATIVE_UUID: DataType = {
  idType: 'uuid',
  text: (column) => `CONCAT(${column})`,
  literal: (text) => (UUID.test(text) ? literal(text) : undefined),
  key: { read: same, literal },
};

const TEMPORAL: DataType = {
  text: same,
  literal: (text) => (MOMENT.test(text) ? literal(text.replace('T', ' ').replace('Z', '')) : undefined),
  key: { read: same, literal },
};

function cast(type: string, spelling?: RegExp): DataType {
  return {
    text: same,
    literal: (text) => (spelling?.test(text) === false ? undefined : `CAST(${literal(text)} AS ${type})`),
  };
}

export function dataTypeOf(facts: ColumnFacts): DataType {
  const { type } = facts;
  if (type.endsWith('int') && !type.endsWith('point')) return numeric(INTEGER, 'integer');
  if (type === 'decimal') return numeric(DECIMAL, 'integer');
  if (type === 'bit' || type === 'year') return numeric(INTEGER);
  if (type === 'float' || type === 'double') return cast(type, DECIMAL);
  if (type === 'json') return cast(type);
  if (type === 'uuid') return NATIVE_UUID;
  if (type === 'binary' && facts.bytes === 16) return BINARY_UUID;
  if (/binary|blob/.test(type)) return binary(facts);
  if (/^(date|time)/.test(type)) return TEMPORAL;
  return facts.charset ? characters(facts) : { text: same, literal };
}
