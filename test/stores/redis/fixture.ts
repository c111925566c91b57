import { randomUUID } from 'node:crypto';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { createClient, RESP_TYPES } from '@redis/client';
import { onTestFinished } from 'vitest';
import { sessionFor } from '../aws-access.js';

const secrets = new SecretsManager({});

/** As docs/stores/redis.md gives them. */
const LOOK_INSIDE = ['+type', '+getrange', '+sscan', '+zscan', '+hscan', '+llen', '+lrange', '+xrange'];
const READ = ['+info', '+scan', '+exists', '+select', '+cluster|slots', '+cluster|nodes', ...LOOK_INSIDE];
const MEMBERS = ['+sismember', '+zscore', '+hexists', '+lpos'];
export const RULES = {
  erase: [...READ, ...MEMBERS, '+unlink', '+wait', '+srem', '+zrem', '+hdel', '+lrem'],
  inspect: [...READ, ...MEMBERS],
};

/** Sends commands to one server, until the test ends. */
export async function connect(url, socket = {}) {
  const client = createClient({ url, RESP: 2, socket: { reconnectStrategy: false, ...socket } });
  await client.on('error', () => {}).connect();
  onTestFinished(() => client.destroy());
  const argument = (each) => (Buffer.isBuffer(each) ? each : String(each));
  const send = (...command) => client.sendCommand(command.map(argument));
  const bytes = (...command) => client.sendCommand(command, { typeMapping: { [RESP_TYPES.BLOB_STRING]: Buffer } });
  return { url, send, bytes };
}

/** Each with its id, its ranges of slots and the URLs of its replicas, if it is in a cluster. */
export async function primariesOf(url) {
  const entry = await connect(url);
  if (!(await entry.send('INFO', 'cluster')).includes('cluster_enabled:1')) return [entry];
  const ranges = await entry.send('CLUSTER', 'SLOTS');
  const urlOf = ([host, port]) => `redis://${host}:${port}`;
  const nodes = new Map();
  for (const [first, last, primary, ...replicas] of ranges.sort(([a], [b]) => a - b)) {
    const id = primary[2];
    if (!nodes.has(id))
      nodes.set(id, { ...(await connect(urlOf(primary))), id, ranges: [], replicas: replicas.map(urlOf) });
    nodes.get(id).ranges.push([first, last]);
  }
  return [...nodes.values()];
}

/** Keys under a namespace of their own, and a least-privileged ACL user for each of the eraser and the verifier. */
export async function redisFixture(url, locator = (space) => ({ prefix: `${space}:{tenant}:` })) {
  const space = randomUUID();
  const nodes = await primariesOf(url);
  const onAll = (...command) => Promise.all(nodes.map(({ send }) => send(...command)));
  const userOf = (access) => `${space}-${access}`;
  const onUsers = (...rules) =>
    Promise.all(Object.keys(RULES).map((each) => onAll('ACL', 'SETUSER', userOf(each), ...rules)));
  const secretOf = (access, password) => JSON.stringify({ username: userOf(access), password });
  for (const [access, rules] of Object.entries(RULES)) {
    await onAll('ACL', 'SETUSER', userOf(access), 'on', '>first', `~*${space}*`, ...rules);
    await secrets.createSecret({ Name: userOf(access), SecretString: secretOf(access, 'first') });
  }

  /** On whichever node has the key. */
  const send = (...command) => Promise.any(nodes.map((node) => node.send(...command)));
  const set = (key, value = 'value') => send('SET', key, value);
  /** With their values, in Latin-1 so that every byte shows. */
  async function keysOn({ bytes }, part = space) {
    const keys = (await bytes('KEYS', `*${space}*`)).filter((key) => key.includes(part));
    return Promise.all(keys.map(async (key) => `${key.toString('latin1')}=${await bytes('GET', key)}`));
  }
  const keys = async (part?) => (await Promise.all(nodes.map((node) => keysOn(node, part)))).flat().sort();
  const dropConnections = () =>
    Promise.all(Object.keys(RULES).map((each) => onAll('CLIENT', 'KILL', 'USER', userOf(each))));

  // A server that the environment names outlives the test. One that the test stopped cannot answer.
  onTestFinished(async () => {
    const clear = async ({ send, bytes }) => {
      await send('ACL', 'DELUSER', ...Object.keys(RULES).map(userOf));
      await Promise.all((await bytes('KEYS', `*${space}*`)).map((key) => send('UNLINK', key)));
    };
    await Promise.allSettled(nodes.map(clear));
  });

  return {
    space,
    nodes,
    send,
    set,
    keys,
    keysOn,
    onUsers,
    dropConnections,
    userOf,
    config: { kind: 'redis', url, secret: userOf('erase'), verifySecret: userOf('inspect'), ...locator(space) },
    aws: sessionFor,
    async seed(tenantId, count, mark = 'key') {
      await Promise.all(Array.from({ length: count }, (_, n) => set(`${space}:${tenantId}:${mark}-${n}`, mark)));
    },
    dump: (tenantId) => keys(`${space}:${tenantId}:`),
    async rotate(password) {
      await onUsers('resetpass', `>${password}`);
      for (const access of Object.keys(RULES)) {
        await secrets.putSecretValue({ SecretId: userOf(access), SecretString: secretOf(access, password) });
      }
    },
    tellsAbsent: true,
    // Redis quotes the key that an ACL denies.
    faults: [{ errorClass: 'access-denied', cause: async () => void (await onUsers('resetkeys', '-scan')) }],
  };
}
