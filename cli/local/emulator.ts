import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { delimiter, dirname } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { CliError, misuse } from '../errors.js';
import { EMULATOR_CREDENTIALS, EMULATOR_REGION, isLoopback } from '../loopback.js';
import { installEmulator } from './emulator-install.js';
import { scratchFolder, startTethered } from './tethered.js';

const START_TIMEOUT_MS = 90_000;

export interface Emulator {
  readonly endpoint: string;
  /** Known only if this process started it. Its functions run as its children. */
  readonly pid?: number;
  /** Aborts, with a `CliError` as its reason, once the emulator is no longer there. */
  readonly gone: AbortSignal;
  stop(): Promise<void>;
}

/** All that an SDK client or the CDK needs to reach the emulator, and nothing else. */
export function emulatorEnvironment(endpoint: string): Record<string, string> {
  return {
    AWS_ENDPOINT_URL: endpoint,
    AWS_ENDPOINT_URL_S3: endpoint,
    AWS_ACCESS_KEY_ID: EMULATOR_CREDENTIALS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: EMULATOR_CREDENTIALS.secretAccessKey,
    AWS_REGION: EMULATOR_REGION,
    AWS_CONFIG_FILE: '/dev/null',
    AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  };
}

export function pathWithThisNode(): string {
  return [dirname(process.execPath), process.env.PATH].join(delimiter);
}

/** A child's whole environment: of the user's it gets only the PATH. */
export function isolatedEnvironment(endpoint: string, home: string): Record<string, string> {
  return {
    ...emulatorEnvironment(endpoint),
    PATH: pathWithThisNode(),
    HOME: home,
    TMPDIR: home,
  };
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

async function probe(endpoint: string, signal?: AbortSignal): Promise<'up' | 'busy' | 'absent'> {
  const deadline = AbortSignal.timeout(10_000);
  try {
    const reply = await fetch(`${endpoint}/_ministack/health`, {
      redirect: 'manual',
      signal: signal ? AbortSignal.any([signal, deadline]) : deadline,
    });
    await reply.arrayBuffer();
    return reply.ok ? 'up' : 'absent';
  } catch {
    signal?.throwIfAborted();
    return deadline.aborted ? 'busy' : 'absent';
  }
}

/** Starts MiniStack on loopback, with IAM enforced, by Python's `entry`. It ends with this process at the latest. */
export async function startEmulator(
  report: (message: string) => void,
  signal?: AbortSignal,
  entry: readonly string[] = ['-m', 'ministack'],
): Promise<Emulator> {
  const python = await installEmulator(report, signal);
  const port = await freePort();
  const endpoint = `http://127.0.0.1:${port}`;
  const scratch = scratchFolder();
  const child = startTethered({
    command: [python, ...entry],
    folder: scratch.path,
    env: {
      ...isolatedEnvironment(endpoint, scratch.path),
      GATEWAY_PORT: String(port),
      BIND_HOST: '127.0.0.1',
      MINISTACK_HOST: '127.0.0.1',
      SFTP_ENABLED: '0',
      IOT_MTLS_ENABLED: '0',
      AUTH: 'true',
    },
  });
  const gone = new AbortController();
  const reported = child.ended.then(async () => {
    const lastLines = (await child.output()).split('\n').slice(-10).join('\n');
    gone.abort(new CliError(`The emulator has stopped. Its last output:\n${lastLines}`));
  });
  const stop = async (): Promise<void> => {
    await child.stop();
    await reported;
    await scratch.remove();
  };

  try {
    const deadline = performance.now() + START_TIMEOUT_MS;
    while ((await probe(endpoint, signal)) !== 'up') {
      gone.signal.throwIfAborted();
      if (performance.now() > deadline) throw new CliError(`The emulator did not start.\n${await child.output()}`);
      await setTimeout(100);
    }
    return { endpoint, pid: child.pid, gone: gone.signal, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** The origin of an emulator that the user names, provided that it is on this machine. */
export function loopbackEndpoint(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== 'http:' || !isLoopback(url)) {
    throw misuse(
      `AWS_ENDPOINT_URL is "${text}", but local mode deploys only to an emulator on loopback, such as ` +
        'http://127.0.0.1:4566. Unset it, and closeout starts its own.',
    );
  }
  // Given a host name, S3 clients put the bucket's name in front of it. Given an address, they do not.
  if (url.hostname === 'localhost') url.hostname = '127.0.0.1';
  return url.origin;
}

/** Uses a MiniStack that someone else started. Stopping only stops watching it. */
export async function attachEmulator(address: string, signal?: AbortSignal): Promise<Emulator> {
  const endpoint = loopbackEndpoint(address);
  if ((await probe(endpoint, signal)) !== 'up') {
    throw new CliError(`No MiniStack answers at ${endpoint}. Unset AWS_ENDPOINT_URL, and closeout starts its own.`);
  }
  const gone = new AbortController();
  const detached = new AbortController();
  const watch = async (): Promise<void> => {
    // Twice in a row, since one probe can fail on a connection that the server has just closed.
    for (let misses = 0; misses < 2; ) {
      await setTimeout(1000, undefined, { signal: detached.signal });
      misses = (await probe(endpoint, detached.signal)) === 'absent' ? misses + 1 : 0;
    }
  };
  const report = (): void => gone.abort(new CliError(`The emulator at ${endpoint} has stopped.`));
  const watching = watch().then(report, report);
  return {
    endpoint,
    gone: gone.signal,
    async stop() {
      detached.abort();
      await watching;
    },
  };
}
