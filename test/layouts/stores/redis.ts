import { randomUUID } from 'node:crypto';
import { createClient } from '@redis/client';
import { startRedis } from '../../../cli/local/servers/redis.js';
import { createSecrets } from './secrets.js';

const WRITE = {
  string: (key, value) => ['SET', key, value],
  set: (key, members) => ['SADD', key, ...members],
  zset: (key, members) => ['ZADD', key, ...members.flatMap((member) => ['0', member])],
  hash: (key, fields) => ['HSET', key, ...fields.flatMap((field) => [field, 'on'])],
  list: (key, members) => ['RPUSH', key, ...members],
};
const READ = {
  string: ['GET'],
  set: ['SMEMBERS'],
  zset: ['ZRANGE', '0', '-1'],
  hash: ['HKEYS'],
  list: ['LRANGE', '0', '-1'],
};

export async function openRedis() {
  // A server with a password is always a new one, so it is safe to flush.
  const password = randomUUID();
  const server = await startRedis(console.error, { password });
  const client = await createClient({ url: server.url, RESP: 2 }).connect();
  await createSecrets('redis', { password });
  async function entry(key) {
    const type = await client.type(key);
    const [command, ...rest] = READ[type];
    const value = await client.sendCommand([command, key, ...rest]);
    return { key, body: { type, value: type === 'string' ? value : value.sort() } };
  }
  return {
    url: `redis://${new URL(server.url).host}`,
    fill: (_, items) =>
      Promise.all(items.map(({ key, body }) => client.sendCommand(WRITE[body.type](key, body.value)))),
    existing: async (databases) => databases,
    read: async () => Promise.all((await client.keys('*')).map(entry)),
    clear: () => client.flushDb(),
    async close() {
      client.destroy();
      await server.stop();
    },
  };
}
