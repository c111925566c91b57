import assert from 'node:assert/strict';
import { statementsOf } from '../cli/ledger/statements.js';
import { routeFunctions } from '../test/support/aws-proxy.js';
import { contentsOf, createWithNeighbour, SMALL_CATALOG, seedLedger, TEN_STORES } from './deployed/product.js';
import { withStack } from './deployed/stack.js';
import { functionOf, Usage } from './deployed/usage.js';
import { atMost, type Benchmark, count, duration, medianOf, takeTurns } from './harness/figures.js';

const ITEMS_IN_STORE = 10;

function breakdownOf(calls) {
  const counts = new Usage();
  for (const { worker, service, operation } of calls) counts.add(`${functionOf(worker)} ${service} ${operation}`);
  return [...counts]
    .map((each) => each.join(' '))
    .sort()
    .join(', ');
}

const benchmark: Benchmark = (settings) =>
  withStack(SMALL_CATALOG, async (stack) => {
    const { aws, api } = stack;
    const neighbour = await createWithNeighbour(TEN_STORES, 'acme-test');
    let closed = 0;

    async function close(isCold: boolean) {
      const tenant = `acme${closed++}`;
      for (const store of TEN_STORES) await store.seed([tenant], ITEMS_IN_STORE);
      await seedLedger(api, tenant);
      // A change of configuration ends a function's processes. A warm API has not seen this tenant's id either.
      await routeFunctions(aws.direct, aws.endpoint, (name) => isCold || name.includes('Api'));
      if (!isCold) await api.get('/v1/pause');

      const calls = [];
      const stop = stack.watch(({ call }) => calls.push(call));
      const { id, ms, submitMs } = await stack.close(tenant);
      await stack.quiet();
      stop();
      const submitCalls = calls.filter(({ worker }) => worker.name.includes('Api'));
      const readCatalog = submitCalls.some(({ body }) => body.includes('CATALOG#'));
      assert.equal(readCatalog, isCold);
      assert.equal(await stack.erasedBy(id), TEN_STORES.length * ITEMS_IN_STORE);
      assert.equal((await statementsOf(api, tenant)).length, 1);
      assert.deepEqual(await contentsOf(TEN_STORES), neighbour);
      if (!isCold) settings.note(breakdownOf(calls));
      return { ms, submitMs, submitCalls: submitCalls.length, calls: calls.length };
    }

    const { cold } = await takeTurns(settings, { cold: () => close(true) });
    // Not every process is needed by every job, so the first after a cold one still starts some.
    await close(false);
    const { warm } = await takeTurns(settings, { warm: () => close(false) });
    const [coldCalls, warmCalls] = [cold, warm].map((runs) => Math.max(...runs.map((run) => run.submitCalls)));
    const typical = (runs, field) => medianOf(runs, (run) => run[field]);
    return [
      {
        work: 'Small tenant: AWS calls to submit',
        figure: `${coldCalls} cold; ${warmCalls} warm, in ${duration(typical(warm, 'submitMs'))}`,
        target: atMost(Math.max(coldCalls, warmCalls), 5, ''),
      },
      {
        work: `Small tenant: submit to VERIFIED in ${TEN_STORES.length} resources, with no tick`,
        figure: `${duration(typical(warm, 'ms'))} and ${count(typical(warm, 'calls'))} AWS calls; ${duration(typical(cold, 'ms'))} with every function cold`,
        target: atMost(typical(warm, 'calls'), 350, ' calls'),
      },
    ];
  });

export default benchmark;
