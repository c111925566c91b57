import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { WORKER_LIFETIME_MS } from '../../lib/tasks/timings.js';

/** What Lambda's runtime sets for 512 MB, since a worker has more only for its CPU. Without them V8 sizes its heap, and how late it collects, by the machine. */
const LAMBDA_HEAP = ['--max-semi-space-size=25', '--max-old-space-size=461'];

export const bundleOf = (name: string) => join(import.meta.dirname, '../../dist/lambdas', name, 'index.js');

let watched: { samplesHeap: boolean; peakMb: number; liveMb: number } | undefined;

/**
 * The most memory of any function that `work` starts. It runs twice: the live heap is sampled after forced
 * collections, which would lower the peak.
 */
export async function memoryOf(work: () => Promise<unknown>) {
  const watch = async (samplesHeap: boolean) => {
    const seen = { samplesHeap, peakMb: 0, liveMb: 0 };
    watched = seen;
    await work().finally(() => {
      watched = undefined;
    });
    return seen;
  };
  return { peakMb: (await watch(false)).peakMb, liveMb: (await watch(true)).liveMb };
}

/** A bundle in a process of its own. `BENCH_NODE_OPTIONS`, such as `--cpu-prof` or `--trace-gc`, profiles it. */
export async function startFunction(bundle: string, env: Record<string, string>) {
  const sampling = watched?.samplesHeap ? ['--expose-gc'] : [];
  const execArgv = [...LAMBDA_HEAP, ...sampling, ...(process.env.BENCH_NODE_OPTIONS?.split(' ') ?? [])];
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
    async invoke(event, timeoutMs = WORKER_LIFETIME_MS): Promise<{ reply; ms: number; cpuMs: number; peakMb: number }> {
      child.send({ event, timeoutMs });
      const result = await answer();
      if (watched) for (const name of ['peakMb', 'liveMb']) watched[name] = Math.max(watched[name], result[name]);
      return result;
    },
    async stop() {
      if (child.connected) child.disconnect();
      await exited;
    },
  };
}
