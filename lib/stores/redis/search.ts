import { isUtf8 } from 'node:buffer';
import type { Values } from '../links.js';
import { hasUtf8Form } from '../shared/claims.js';
import type { KeyShape } from '../shared/key-shapes.js';
import { fitsSubject, linkValueReader } from '../shared/ownership.js';
import {
  aroundLink,
  mapTemplate,
  parseTemplate,
  render,
  type Subject,
  shardsOf,
  valueFor,
} from '../shared/template.js';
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
const KEYS_PER_STEP = 500;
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

/** Scans once for all the shards, and for all the values of a link, the tenant's or not. */
function keysUnder(shape: KeyShape, subject: Subject): Search {
  const glob = mapTemplate(shape.template, globLiteral, (part) =>
    part.type === 'link' || part.type === 'range' ? '*' : globLiteral(valueFor(part, subject)),
  );
  const scan = scanFor(`${glob}*`);
  if (!parseTemplate(shape.template).some(({ type }) => type === 'range')) return scan;
  const fits = fitsSubject(shape, subject);
  return async (...step) => {
    const [next, keys] = await scan(...step);
    return [next, keys.filter((key) => fits(String(key)))];
  };
}

export function tenantsKeys(shape: KeyShape, subject: Subject): Search {
  if (shape.match === 'prefix') return keysUnder(shape, subject);
  const keys = [...new Set(shardsOf(shape.template).map((shard) => render(shard, subject)))];
  return async (connection, cursor, count = KEYS_PER_STEP) => {
    const end = Number(cursor) + count;
    return [end < keys.length ? `${end}` : '0', await existing(connection, keys.slice(Number(cursor), end))];
  };
}

/** Finds each value's key. For a prefix it finds those of other values too. */
export function linkedKeys(shape: KeyShape, subject: Subject, values: Values, signal: AbortSignal): Search {
  if (shape.match === 'prefix') return keysUnder(shape, subject);
  const shards = shardsOf(shape.template).map((shard) => aroundLink(shard, subject));
  const valueIn = linkValueReader(shape, subject);
  return async (connection, cursor, count = KEYS_PER_STEP) => {
    // A cursor has a mark before its value, because the value may be `0`.
    const page = await values.page(
      cursor === '0' ? undefined : cursor.slice(1),
      Math.ceil(count / shards.length),
      signal,
    );
    const keys = page.values.filter(hasUtf8Form).flatMap((value) =>
      // Beside a range, one key might be made from two values. It belongs to the one that it is read as.
      shards.map(({ before, after }) => before + value + after).filter((key) => valueIn(key) === value),
    );
    return [page.next === undefined ? '0' : `>${page.next}`, await existing(connection, keys)];
  };
}
