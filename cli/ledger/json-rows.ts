import { type Columns, columnsOf } from './columns.js';
import { type Cell, isProblem, type ParseResult, type Problems, type ReadOptions, type Row } from './parsing.js';

const TOKEN = /"(?:[^"\\]|\\.)*"|[{}[\]:]|[^\s"{}[\]:,]+/g;

/** An object's keys, each with the first token of its value. JSON.parse would round numbers and hide a repeated key. */
function membersOf(json: string): ParseResult<[name: string, token: string][]> {
  try {
    JSON.parse(json);
  } catch (error) {
    return { problem: `This is not JSON: ${(error as Error).message}. Each line must hold one whole object.` };
  }
  if (!json.startsWith('{')) return { problem: 'Each line must hold one JSON object.' };
  const tokens = json.match(TOKEN) ?? [];
  let depth = 0;
  return tokens.flatMap((token, index): [string, string][] => {
    if (token === '{' || token === '[') depth++;
    if (token === '}' || token === ']') depth--;
    return token === ':' && depth === 1 ? [[JSON.parse(tokens[index - 1] ?? ''), tokens[index + 1] ?? '']] : [];
  });
}

function sourceOf(token: string): Cell['source'] {
  if (token.startsWith('"')) return 'json-string';
  return /^[-\d]/.test(token) ? 'json-number' : 'json-other';
}

export function readJsonRows(
  lines: Iterable<string>,
  options: ReadOptions,
  takeRow: (row: Row) => void,
  problems: Problems,
): void {
  // Most lines have the keys of the line before.
  let last: { readonly key: string; readonly columns: Columns } | undefined;
  function readLine(line: number, json: string): ParseResult<Row> {
    const members = membersOf(json);
    if (isProblem(members)) return members;
    const names = members.map(([name]) => name);
    const key = JSON.stringify(names);
    if (last?.key !== key) last = { key, columns: columnsOf(names, options) };
    if (last.columns.problems.length > 0) return { problem: last.columns.problems.join(' ') };
    const values = members.map(([, token]) => (token.startsWith('"') ? JSON.parse(token) : token));
    return last.columns.rowOf(
      line,
      values,
      members.map(([, token]) => sourceOf(token)),
    );
  }

  let line = 0;
  for (const text of lines) {
    line++;
    const json = text.trim();
    if (json === '') continue;
    const row = readLine(line, json);
    if (isProblem(row)) problems.add({ line, message: row.problem });
    else takeRow(row);
  }
}
