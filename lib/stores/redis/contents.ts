import type { Connection } from './connection.js';
import type { Key } from './search.js';

/** A bounded part of what one key holds. */
export interface Part {
  /** The members of a set or a sorted set, the fields of a hash, or the elements of a list. */
  readonly members: readonly Buffer[];
  /** What a string holds, and the fields of a hash or of a stream's entries. */
  readonly values: readonly (readonly [field: Buffer | undefined, value: Buffer])[];
  readonly next?: string;
}

type Reader = (connection: Connection, key: Key, from: string | undefined, count: number) => Promise<Part>;

export const LONGEST_STRING = 64 * 1024;

function pairs(flat: readonly Buffer[]): [Buffer, Buffer][] {
  return flat.flatMap((first, n) => (n % 2 === 0 ? [[first, flat[n + 1] as Buffer]] : []));
}

function scanWith(command: string, partOf: (reply: Buffer[]) => Part): Reader {
  return async (connection, key, from = '0', count) => {
    const [next, reply] = await connection.sendForBytes<[Buffer, Buffer[]]>(command, key, from, 'COUNT', `${count}`);
    return { ...partOf(reply), next: String(next) === '0' ? undefined : String(next) };
  };
}

const namesIn = (flat: readonly Buffer[]): Buffer[] => pairs(flat).map(([name]) => name);

const READERS: Readonly<Record<string, Reader>> = {
  set: scanWith('SSCAN', (members) => ({ members, values: [] })),
  zset: scanWith('ZSCAN', (reply) => ({ members: namesIn(reply), values: [] })),
  hash: scanWith('HSCAN', (reply) => ({ members: namesIn(reply), values: pairs(reply) })),

  // From the tail, because a removal moves elements only towards the head, where they are still to be read.
  async list(connection, key, from, count) {
    const end = from === undefined ? await connection.send<number>('LLEN', key) : Number(from);
    const start = Math.max(0, end - count);
    const members = await connection.sendForBytes<Buffer[]>('LRANGE', key, `${start}`, `${end - 1}`);
    return { members, values: [], next: start > 0 ? `${start}` : undefined };
  },

  async stream(connection, key, from = '-', count) {
    const entries = await connection.sendForBytes<[Buffer, Buffer[]][]>(
      'XRANGE',
      key,
      from,
      '+',
      'COUNT',
      `${count + 1}`,
    );
    const values = entries.slice(0, count).flatMap(([, fields]) => pairs(fields));
    return { members: [], values, next: entries[count]?.[0].toString() };
  },

  async string(connection, key) {
    const value = await connection.sendForBytes<Buffer>('GETRANGE', key, '0', `${LONGEST_STRING - 1}`);
    return { members: [], values: [[undefined, value]] };
  },
};

/** Reads about `count` entries. A key that has gone is empty, and so is one of a module's type. */
export async function readPart(
  connection: Connection,
  key: Key,
  type: string,
  from: string | undefined,
  count: number,
): Promise<Part> {
  // A key may have been replaced by one of another type, to which the position means nothing.
  const within = from?.startsWith(`${type}:`) ? from.slice(type.length + 1) : undefined;
  const part = (await READERS[type]?.(connection, key, within, count)) ?? { members: [], values: [] };
  return { ...part, next: part.next && `${type}:${part.next}` };
}
