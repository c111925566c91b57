import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import { deploy } from './erasure.js';
import { bundleOf, startFunction } from './function-process.js';
import { MODEL, type ModelledAws } from './latency.js';

const erases = ({ queue }) => queue === 'primary';

/** The coordinator runs in this process, and hands out the parts, so its requests must take as long as any. */
function withLatency(table) {
  const slow =
    (method) =>
    (...request) =>
      setTimeout(MODEL.requestMs).then(() => table[method](...request));
  return Object.fromEntries(['get', 'getMany', 'query', 'transact'].map((method) => [method, slow(method)]));
}

/**
 * Takes a tenant's job up to its first erase, with a warm process for each worker. `erase` then delivers every message
 * as it comes, and answers with the time from the start of the first eraser to the end of the last.
 */
export async function readyToErase(aws: ModelledAws, resource, tenantId: string, workersPerStore: number) {
  const { world, env, collectMessages } = await deploy(aws, {
    resources: { it: resource },
    policy: { workersPerStore },
  });
  world.deps.table = withLatency(world.table);
  // One more than may erase, since a part can be queued a moment before its worker's last invocation has ended.
  const start = (name, length) => Promise.all(Array.from({ length }, () => startFunction(bundleOf(name), env)));
  const [erasers, verifiers] = await Promise.all([start('eraser', workersPerStore + 1), start('verifier', 2)]);
  const all = [...erasers, ...verifiers];
  const spent = { endedAt: 0, cpuMs: 0, busyMs: 0, invocations: 0 };

  async function handle(message) {
    await setTimeout(Math.max(MODEL.requestMs, message.at - world.now));
    if (message.queue === 'coordinator') return world.handle(message);
    const idle = erases(message) ? erasers : verifiers;
    while (idle.length === 0) await setTimeout(MODEL.requestMs);
    const worker = idle.pop();
    const { reply, ms, cpuMs } = await worker.invoke({
      Records: [{ messageId: 'only', body: JSON.stringify(message) }],
    });
    assert.deepEqual(reply, { batchItemFailures: [] });
    idle.push(worker);
    if (erases(message)) {
      spent.endedAt = performance.now();
      spent.cpuMs += cpuMs;
      spent.busyMs += ms;
      spent.invocations++;
    }
    await collectMessages();
  }

  /** Until only messages that `waits` holds for are left. */
  async function deliver(waits = (_message) => false) {
    const running = new Set();
    do {
      for (const message of world.messages.filter((each) => !waits(each))) {
        world.messages.splice(world.messages.indexOf(message), 1);
        const handling = handle(message).finally(() => running.delete(handling));
        running.add(handling);
      }
      if (running.size > 0) await Promise.race(running);
    } while (running.size > 0 || world.messages.some((each) => !waits(each)));
  }

  const id = await world.submit(tenantId);
  await deliver(erases);
  return {
    async erase() {
      const startedAt = performance.now();
      await deliver(({ queue }) => queue === 'verify');
      return { ...spent, ms: spent.endedAt - startedAt };
    },
    /** Fails unless the job is VERIFIED with exactly this count, and no further erasing. */
    async verify(expected: number) {
      await deliver(erases).finally(() => Promise.all(all.map((worker) => worker.stop())));
      const [job, logs] = [await world.job(id), all.map((worker) => worker.log()).join('')];
      assert.equal(job.state, 'VERIFIED', `${JSON.stringify(job)}\n${logs}`);
      assert.doesNotMatch(logs, /"result":"fault"/);
      assert.equal(job.resources[0].deleted, expected);
    },
  };
}
