import type { Field } from './items.js';

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Whole numbers of 16 digits or more are read as text, since rounding would turn one id into another. */
export function parseExactly(json: string): unknown {
  if (!/[:,[]\s*-?\d{16}/.test(json)) return JSON.parse(json);
  return JSON.parse(json.replace(STRING_OR_NUMBER, (token) => (/^-?\d{16,}$/.test(token) ? `"${token}"` : token)));
}

/** Each text and number under its dotted path, and each key of an object under the path of that object. It adds the paths of arrays to `lists`. */
export function jsonFields(root: unknown, name = '', lists?: Set<string>): Field[] {
  const fields: Field[] = [];
  const pending: (readonly [string, unknown])[] = [[name, root]];
  for (const [path, node] of pending) {
    if (typeof node === 'string' || typeof node === 'number') fields.push([path, String(node)]);
    else if (Array.isArray(node)) {
      lists?.add(path);
      for (const each of node) pending.push([path, each]);
    } else if (typeof node === 'object' && node !== null) {
      for (const [key, child] of Object.entries(node)) {
        if (path) fields.push([path, key]);
        pending.push([path ? `${path}.${key}` : key, child]);
      }
    }
  }
  return fields;
}
