import { isUtf8 } from 'node:buffer';
import type { Locator } from '../kind.js';
import type { Values } from '../links.js';
import { hasUtf8Form } from '../shared/claims.js';
import { aroundLink, mapTemplate, render, type Subject } from '../shared/template.js';
import type { Connection } from './connection.js';

/** Bytes only where it may not be UTF-8. Text is much cheaper to hold and to send. */
export type Key = string | Buffer;

/** One step through one server, over about `count` keys. As with SCAN, `0` is the first cursor and the last. */
export type Search = (
  connection: Connection,
  cursor: string,
  count?: number,
) => Promise<readonly [cursor: string, keys: Key[]]>;

/** Keys examined by one SCAN, which keeps the server from its other clients meanwhile. */
const SCAN_COUNT = 1000;
const VALUES_PER_STEP = 500;
/** What decoding puts in the place of bytes that are not UTF-8. */
const REPLACEMENT_CHARACTER = '\uFFFD';

function globLiteral(text: string): string {
  return text.replace(/[*?[\]\\]/g, '\\$&');
}

export function scanFor(glob: string): Search {
  return async (connection, cursor, count = SCAN_COUNT) => {
    const command = ['SCAN', cursor, 'MATCH', glob, 'COUNT', `${count}`];
    const asText = await connection.send<[string, string[]]>(...command);
    if (!asText[1].some((key) => key.includes(REPLACEMENT_CHARACTER))) return asText;
    const [next, keys] = await connection.sendForBytes<[Buffer, Buffer[]]>(...command);
    return [String(next), keys.map((key) => (isUtf8(key) ? key.toString() : key))];
  };
}

async function existing(connection: Connection, keys: readonly string[]): Promise<string[]> {
  // In a cluster, every primary but the key's own answers MOVED.
  const replies = await Promise.all(keys.map((key) => connection.attempt(/^MOVED/, 'EXISTS', key)));
  return keys.filter((_, position) => replies[position]);
}

export function tenantsKeys({ template, match }: Locator, subject: Subject): Search {
  const text = render(template, subject);
  if (match === 'prefix') return scanFor(`${globLiteral(text)}*`);
  return async (connection) => ['0', await existing(connection, [text])];
}

/** Finds each value's key. For a prefix it scans once, and finds the keys of every value, the tenant's or not. */
export function linkedKeys(
  { template, match }: Locator,
  subject: Subject,
  values: Values,
  signal: AbortSignal,
): Search {
  const { before, after } = aroundLink(template, subject);
  if (match === 'prefix') return scanFor(`${globLiteral(before)}*${globLiteral(after)}*`);
  return async (connection, cursor) => {
    // A cursor has a mark before its value, because the value may be `0`.
    const page = await values.page(cursor === '0' ? undefined : cursor.slice(1), VALUES_PER_STEP, signal);
    const keys = page.values.filter(hasUtf8Form).map((value) => before + value + after);
    return [page.next === undefined ? '0' : `>${page.next}`, await existing(connection, keys)];
  };
}

/** Finds the keys that begin like the template for any tenant, and some that only a stricter test rules out. */
export function keysLike(template: string): Search {
  return scanFor(`${mapTemplate(template, globLiteral, () => '*')}*`);
}
