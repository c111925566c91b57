import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { WORKER_LIFETIME_MS } from '../../lib/tasks/timings.js';

/** What Lambda's runtime sets for 512 MB, since a worker has more only for its CPU. Without them V8 sizes its heap, and how late it collects, by the machine. */
const LAMBDA_HEAP = ['--max-semi-space-size=25', '--max-old-space-size=461'];

export const bundleOf = (name: string) => join(import.meta.dirname, '../../dist/lambdas', name, 'index.js');

/** A bundle in a process of its own. `BENCH_NODE_OPTIONS`, such as `--cpu-prof` or `--trace-gc`, profiles it. */
export async function startFunction(bundle: string, env: Record<string, string>) {
  const execArgv = [...LAMBDA_HEAP, ...(process.env.BENCH_NODE_OPTIONS?.split(' ') ?? [])];
  const stdio = ['ignore', 'pipe', 'inherit', 'ipc'];
  const child = fork(join(import.meta.dirname, 'invoke.cjs'), [bundle], { env, execArgv, stdio });
  let log = '';
  child.stdout.on('data', (chunk) => {
    log += chunk;
    if (process.env.BENCH_NODE_OPTIONS) process.stderr.write(chunk);
  });
  const exited = once(child, 'exit');
  const died = exited.then(() => Promise.reject(new Error(`${bundle} exited.\n${log}`)));
  const answer = async () => (await Promise.race([once(child, 'message'), died]))[0];
  const { bootMs, loadMs } = await answer();
  return {
    /** Node's own start, and then the bundle's load. */
    bootMs,
    loadMs,
    log: () => log,
    invoke(event, timeoutMs = WORKER_LIFETIME_MS): Promise<{ reply; ms: number; cpuMs: number; peakMb: number }> {
      child.send({ event, timeoutMs });
      return answer();
    },
    async stop() {
      if (child.connected) child.disconnect();
      await exited;
    },
  };
}
