import { styleText } from 'node:util';

export type Style = 'bold' | 'dim' | 'green' | 'yellow' | 'red';
/** Style travels beside text, never in it, so that all text can be made printable on its way out. */
export type Span = string | { readonly text: string; readonly style: Style };
export type Line = Span | readonly Span[];

export interface Stream {
  readonly isTTY?: boolean;
  write(text: string, written?: (error?: unknown) => void): unknown;
}

const CHUNK = 64_000;

// Control characters, line separators, and the marks that reorder text on screen.
const UNPRINTABLE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** Spells out what a terminal would obey. The escapes are JSON's, so JSON keeps its meaning. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function styled(style: Style, text: string): Span {
  return { text, style };
}

const textOf = (span: Span): string => printable(typeof span === 'string' ? span : span.text);
const spansOf = (line: Line): readonly Span[] => [line].flat();

/** Rows with their columns aligned. */
export function columns(rows: readonly (readonly Span[])[]): Line[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, textOf(cell).length);
  }
  return rows.map((row) => {
    const last = row.findLastIndex((cell) => textOf(cell) !== '');
    const gap = (cell: Span, column: number): string => ' '.repeat((widths[column] ?? 0) - textOf(cell).length + 2);
    return row.slice(0, last + 1).flatMap((cell, column) => (column < last ? [cell, gap(cell, column)] : [cell]));
  });
}

export function table(headings: readonly string[], rows: readonly (readonly Span[])[]): Line[] {
  return columns([headings.map((heading) => styled('dim', heading.toUpperCase())), ...rows]);
}

/** A table without the columns in which every cell is empty. */
export function sparseTable(headings: readonly string[], rows: readonly (readonly Span[])[]): Line[] {
  const isUsed = headings.map((_, column) => rows.some((row) => textOf(row[column] ?? '') !== ''));
  const used = <Cell>(cells: readonly Cell[]): Cell[] => cells.filter((_, column) => isUsed[column]);
  return table(used(headings), rows.map(used));
}

/** The blocks that have any lines, with an empty line between them. */
export function paragraphs(...blocks: readonly (readonly Line[])[]): Line[] {
  return blocks
    .filter((block) => block.length > 0)
    .flatMap((block, position) => (position > 0 ? ['', ...block] : block));
}

export function indent(lines: readonly Line[]): Line[] {
  return lines.map((line) => (line === '' ? line : ['  ', ...spansOf(line)]));
}

/** The only way that the CLI writes: results to stdout, and all else to stderr. */
export class Output {
  readonly json: boolean;
  private readonly stdout: Stream;
  private readonly stderr: Stream;

  constructor(json: boolean, stdout: Stream = process.stdout, stderr: Stream = process.stderr) {
    this.json = json;
    this.stdout = stdout;
    this.stderr = stderr;
  }

  /** With --json, `value` on one line; otherwise `lines`. */
  result(value: unknown, lines: readonly Line[]): void {
    write(this.stdout, this.json ? [JSON.stringify(value)] : lines);
  }

  /** As `result`, where `value` has one more key, whose list may be too long to hold in memory. */
  async longResult(value: object, key: string, items: Iterable<unknown>, lines: readonly Line[]): Promise<void> {
    if (!this.json) return this.narrate(...lines);
    let [text, separator] = [JSON.stringify({ ...value, [key]: [] }).slice(0, -2), ''];
    for (const item of items) {
      text += separator + JSON.stringify(item);
      separator = ',';
      if (text.length < CHUNK) continue;
      await new Promise((written) => this.stdout.write(printable(text), written));
      text = '';
    }
    write(this.stdout, [`${text}]}`]);
  }

  /** Part of a result for people, which has no counterpart in JSON. */
  narrate(...lines: readonly Line[]): void {
    if (!this.json) write(this.stdout, lines);
  }

  /** Progress, warnings and errors. */
  note(...lines: readonly Line[]): void {
    write(this.stderr, lines);
  }
}

function write(stream: Stream, lines: readonly Line[]): void {
  const colour = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  const render = (span: Span): string =>
    colour && typeof span !== 'string' ? styleText(span.style, textOf(span), { validateStream: false }) : textOf(span);
  stream.write(lines.map((line) => `${spansOf(line).map(render).join('')}\n`).join(''));
}
