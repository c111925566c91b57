import { isUtf8 } from 'node:buffer';

// A prepared statement takes at most 65,535 parameters, and a page needs more. So values are written into the SQL, in
// forms that hold no quote and no backslash, and mean the same under every sql_mode.

const PLAIN = /^[\w .,:@|/#+=-]*$/;
/** A byte that is not part of a character is carried in a string as one of these private-use code points. */
const STRAY_BASE = 0x10fe00;
const STRAY = /([\u{10fe80}-\u{10feff}])/u;

/** A binary column may hold anything, and `toBytes` gives all of it back. */
export function toText(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  let text = '';
  for (let at = 0; at < bytes.length; ) {
    const length = [1, 2, 3, 4].find((each) => isUtf8(bytes.subarray(at, at + each)));
    text += length ? bytes.toString('utf8', at, at + length) : String.fromCodePoint(STRAY_BASE + bytes.readUInt8(at));
    at += length ?? 1;
  }
  return text;
}

export function toBytes(text: string): Buffer {
  const pieces = text.split(STRAY);
  return Buffer.concat(
    pieces.map((piece, n) => (n % 2 ? Buffer.of((piece.codePointAt(0) ?? 0) - STRAY_BASE) : Buffer.from(piece))),
  );
}

export function isCharacters(text: string): boolean {
  return !STRAY.test(text);
}

export function hexLiteral(hex: string, charset = 'binary'): string {
  return `_${charset} X'${hex.replace(/[^\da-f]/gi, '')}'`;
}

/** A list becomes its items, for IN. An empty one matches nothing. */
export function literal(value: unknown): string {
  if (Array.isArray(value)) return value.map(literal).join(', ') || 'NULL';
  if (typeof value === 'number') return String(value);
  if (value === null) return 'NULL';
  const text = String(value);
  if (PLAIN.test(text)) return `'${text}'`;
  return hexLiteral(toBytes(text).toString('hex'), isCharacters(text) ? 'utf8mb4' : 'binary');
}
