/** Sorts after every other character that a key can hold. */
export const LAST_CHARACTER = '\u{10ffff}';

const HIGH_UNIT = /[\ud800-\uffff]/g;

/** S3 orders keys by their UTF-8 bytes, and JavaScript by UTF-16 code units. These texts compare as their keys do in S3. */
export function sortKeyOf(key: string): string {
  return key.replace(HIGH_UNIT, (unit) =>
    String.fromCharCode(unit.charCodeAt(0) + (unit < '\ue000' ? 0x2000 : -0x800)),
  );
}

export function isAfter(key: string, other: string): boolean {
  return sortKeyOf(key) > sortKeyOf(other);
}

/** In whole characters. */
export function commonStart(first: string, last: string): string {
  let start = '';
  for (const character of first) {
    if (!last.startsWith(character, start.length)) break;
    start += character;
  }
  return start;
}
