// Which columns of a CSV file, or keys of a JSON line, give each field of an entry.
import { crc32 } from 'node:zlib';
import { exportRules } from './export-rules.js';
import {
  type Cell,
  FIELDS,
  type Field,
  fieldNamed,
  headingOf,
  IGNORE_ADVICE,
  type ParseResult,
  quoted,
  type ReadOptions,
  type Row,
} from './parsing.js';

export interface Columns {
  /** The fields that neither a column nor `--set` gives. */
  readonly missing: readonly Field[];
  /** If there are any, no row can be read. */
  readonly problems: readonly string[];
  /** The positions of the columns that give fields. */
  readonly used: readonly number[];
  /** Some columns are left out, unread. */
  readonly ignoresOthers: boolean;
  rowOf(line: number, values: readonly string[], sources?: readonly Cell['source'][]): ParseResult<Row>;
}

const COMMENT_COLUMN = /^\s*(?:note|remark|comment|memo|description)s?\s*$/i;
/** What stands between the values of a field that is mapped to several columns. */
const JOINERS: Partial<Record<Field, string>> = { entryId: ':', account: ':', effectiveAt: ' ' };
const NAMES_SHOWN = 60;

export const MAP_ADVICE = "For another system's export, pass --map FIELD=COLUMN or --set FIELD=VALUE for each.";

/** An exact match wins. Otherwise case, spaces, hyphens and underscores do not count. */
function positionsOf(names: readonly string[], wanted: string): number[] {
  const where = (matches: (name: string) => boolean): number[] =>
    names.flatMap((name, position) => (matches(name) ? [position] : []));
  const exact = where((name) => name === wanted);
  return exact.length > 0 ? exact : where((name) => name !== '' && headingOf(name) === headingOf(wanted));
}

export function columnsOf(names: readonly string[], options: ReadOptions): Columns {
  const { map, set } = options;
  const isExport = Boolean(map ?? set);
  const problems: string[] = [];

  function find(option: string, wanted: string): number[] {
    const found = positionsOf(names, wanted);
    if (found.length === 1) return found;
    const known = names.filter(Boolean).slice(0, NAMES_SHOWN).map(quoted).join(', ');
    const fault = found.length > 1 ? 'several columns are named' : 'no column is named';
    problems.push(`${option}: ${fault} ${quoted(wanted)}. There are: ${known}.`);
    return [];
  }

  function sourcesOf(field: Field): number[] {
    const mapped = map?.[field];
    if (mapped === undefined) {
      const found = set?.[field] === undefined ? positionsOf(names.map(headingOf), headingOf(field)) : [];
      if (found.length > 1) problems.push(`${field} is given twice.`);
      return found.slice(0, 1);
    }
    const isJoined = JOINERS[field] && positionsOf(names, mapped).length === 0;
    return (isJoined ? mapped.split('+') : [mapped]).flatMap((name) => find(`--map ${field}`, name));
  }

  const sources = new Map(FIELDS.map((field) => [field, sourcesOf(field)]));
  const used = [...sources.values()].flat();
  const ignoresOthers = Boolean(map ?? options.ignoreOtherColumns);
  // A column that is not a field may say "debit", or give a zone.
  const isStray = (name: string, position: number): boolean =>
    name.trim() !== '' && !used.includes(position) && !fieldNamed(name) && !COMMENT_COLUMN.test(name);
  const [only, skip] = (['only', 'skip'] as const).map((option) =>
    (options[option] ?? []).flatMap(([name, value]) => find(`--${option}`, name).map((column) => ({ column, value }))),
  ) as [Filter[], Filter[]];
  const isFiltered = (position: number): boolean => [...only, ...skip].some(({ column }) => column === position);
  const strays = ignoresOthers
    ? []
    : names.filter((name, position) => isStray(name, position) && !isFiltered(position));
  problems.push(...strays.slice(0, 10).map((name) => `${quoted(name)} is not a field of an entry. ${IGNORE_ADVICE}`));
  const rules = isExport ? exportRules(names, sources, options, new Set(only.map(({ column }) => column))) : undefined;
  problems.push(...(rules?.problems ?? []));

  function rowOf(line: number, values: readonly string[], kinds?: readonly Cell['source'][]): ParseResult<Row> {
    const leftOutBy = filterAgainst(values, only, skip)?.column;
    if (leftOutBy !== undefined) {
      return {
        line,
        cells: {},
        skipped: true,
        notes: [`Left out, with ${names[leftOutBy]} ${quoted(values[leftOutBy] ?? '')}`],
      };
    }
    const cells: Partial<Record<Field, Cell>> = {};
    for (const [field, [first, ...more]] of sources) {
      const fixed = set?.[field];
      if (fixed !== undefined) cells[field] = { text: fixed, source: 'option' };
      if (first === undefined) continue;
      if (kinds && [first, ...more].some((column) => kinds[column] === 'json-other'))
        return { problem: `${field} must be a string.` };
      const text = values[first] ?? '';
      const joined = text && more.reduce((all, column) => `${all}${JOINERS[field]}${values[column] ?? ''}`, text);
      cells[field] = { text: joined, source: kinds?.[first] ?? 'csv' };
    }
    // Two payments may differ only in columns that are left out, and must not be taken for one.
    return rules ? rules.apply({ line, cells, digest: crc32(values.join('\n')) }, values) : { line, cells };
  }

  const missing = FIELDS.filter((field) => set?.[field] === undefined && sources.get(field)?.length === 0);
  return { missing, problems, used, ignoresOthers, rowOf };
}

interface Filter {
  readonly column: number;
  readonly value: string;
}

/** The filter that leaves a row out. A row must have one of the `--only` values in each of their columns. */
function filterAgainst(
  values: readonly string[],
  only: readonly Filter[],
  skip: readonly Filter[],
): Filter | undefined {
  const holds = ({ column, value }: Filter): boolean =>
    (values[column] ?? '').trim().toLowerCase() === value.trim().toLowerCase();
  return skip.find(holds) ?? only.find(({ column }) => !only.some((each) => each.column === column && holds(each)));
}
