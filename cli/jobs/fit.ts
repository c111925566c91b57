import { type Line, printable, type Span } from '../output.js';

const DEFAULT_WIDTH = 100;
const NARROWEST = 60;

/** The terminal's width, or `otherwise` where the output is not a terminal. */
export function lineWidth(otherwise: number = DEFAULT_WIDTH): number {
  return Math.max(NARROWEST, process.stdout.columns || process.stderr.columns || otherwise);
}

export function widthOf(line: Line): number {
  const lengths = [line].flat().map((span: Span) => printable(typeof span === 'string' ? span : span.text).length);
  return lengths.reduce((sum, length) => sum + length, 0);
}

/** Breaks at spaces only, so that a name can still be copied or searched for. */
export function wrapped(text: string, width: number): string[] {
  const lines: string[] = [];
  for (const word of text.split(' ')) {
    const last = lines.pop();
    if (last === undefined) lines.push(word);
    else if (widthOf(last) + 1 + widthOf(word) <= width) lines.push(`${last} ${word}`);
    else lines.push(last, word);
  }
  return lines;
}
