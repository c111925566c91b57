import { idProblem } from '../../core/tenant-id.js';
import type { Column } from '../sql/schema.js';
import { type Condition, columnOf, type Expression, not, when } from '../sql/sql.js';
import { Unverifiable } from '../store.js';
import { hexLiteral, toBytes } from './literals.js';
import { type ColumnFacts, type DataType, dataTypeOf } from './types.js';

// Text is read as a binary string, because nearly every collation ignores case, accents or trailing spaces.

export interface MysqlColumn extends Column, ColumnFacts {
  readonly dataType: DataType;
}

const BOOLEANS: Readonly<Record<string, string>> = { true: '1', false: '0' };

/** For a value from `where` or `set`. */
export function fixedLiteral(
  { name, type, dataType }: Pick<MysqlColumn, 'name' | 'type' | 'dataType'>,
  text: string,
): string {
  const written = dataType.literal(text) ?? (Object.hasOwn(BOOLEANS, text) && dataType.literal(BOOLEANS[text] ?? ''));
  if (written) return written;
  throw new Unverifiable(`A value in where or set does not fit ${name}, which has the type ${type}. Correct it.`);
}

/** As `UUID_TO_BIN(id, 1)` stores it, with the slowest part of the time first. */
function swapped(uuid: string): string {
  const [low, middle, high, ...rest] = uuid.split('-');
  return [high, middle, low, ...rest].join('');
}

export function mysqlColumn(facts: ColumnFacts): MysqlColumn {
  const { name, type, charset } = facts;
  const dataType = dataTypeOf(facts);
  const { idType } = dataType;
  const maySwap = idType === 'uuid' && type === 'binary';
  const text: Expression = (alias) => `CAST(${dataType.text(columnOf(alias, name))} AS BINARY)`;
  const fixed = (value: string): string => fixedLiteral({ name, type, dataType }, value);
  const equalsAny = (values: readonly string[]): Condition => {
    const list = values.flatMap((value) => dataType.literal(value) ?? []).join(', ');
    return (alias) => (list ? `${columnOf(alias, name)} IN (${list})` : 'FALSE');
  };
  return {
    ...{ ...facts, dataType, idType, text, equalsAny },
    isLoose: charset !== null || maySwap,
    textBetween(before, after) {
      const [head, tail] = [toBytes(before).length, toBytes(after).length];
      return when(
        (alias, bind) => `LEFT(${text(alias, bind)}, ${head}) = ${bind(before)}
          AND RIGHT(${text(alias, bind)}, ${tail}) = ${bind(after)}`,
        (alias, bind) => `SUBSTRING(${text(alias, bind)}, ${head + 1}, LENGTH(${text(alias, bind)}) - ${head + tail})`,
      );
    },
    spells: (id) => !idType || idType === 'text' || !idProblem(id, idType),
    // Nothing says which order the application writes. Rows in the other one block, as another spelling does.
    equals: (value) => equalsAny(maySwap ? [value, swapped(value)] : [value]),
    // MySQL refuses a pattern on a binary string. In latin1, too, every byte is a character.
    matches: (pattern) => (alias, bind) =>
      `CONVERT(${text(alias, bind)} USING latin1) COLLATE latin1_bin
        REGEXP ${hexLiteral(toBytes(pattern).toString('hex'), 'latin1')}`,
    equalsFixed: (value) => (alias) => `${columnOf(alias, name)} = ${fixed(value)}`,
    differsFrom(value) {
      if (value === null) return (alias) => `${columnOf(alias, name)} IS NOT NULL`;
      return not((alias, bind) => {
        const written = fixed(value);
        return idType === 'text' ? `${text(alias, bind)} = ${bind(value)}` : `${columnOf(alias, name)} = ${written}`;
      });
    },
  };
}
