import { randomUUID } from 'node:crypto';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { createClient } from '@redis/client';
import { startRedis } from '../../cli/local/servers/redis.js';

/** `connection` has the keys that every resource of the server has. */
export async function withRedis<Result>(note, work: (redis) => Promise<Result>) {
  // With a password it is always a new server, which may be flushed.
  const password = randomUUID();
  const server = await startRedis(note, { password });
  const client = createClient({ url: server.url, RESP: 2, commandOptions: { timeout: 0 } });
  try {
    await client.connect();
    const { host, port } = new URL(server.url);
    const secrets = { secret: 'eraser', verifySecret: 'reader' };
    for (const Name of Object.values(secrets)) {
      await new SecretsManager({}).createSecret({ Name, SecretString: JSON.stringify({ password }) });
    }
    async function cpuMs() {
      const seconds = (await client.info('cpu')).match(/(?<=^used_cpu_(?:sys|user):)\S+/gm);
      return 1000 * (Number(seconds[0]) + Number(seconds[1]));
    }
    const connection = { kind: 'redis', url: `redis://${host}`, ...secrets };
    return await work({ client, port, password, connection, cpuMs });
  } finally {
    client.destroy();
    await server.stop();
  }
}
