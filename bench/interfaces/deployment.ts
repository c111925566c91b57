// The production API on a loopback server, over the in-memory table and stores.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { entriesOf } from '../../cli/demo/ledger.js';
import { inBatches } from '../../lib/core/batches.js';
import { DAY } from '../../lib/core/duration.js';
import { listOldLedgers } from '../../lib/settlement/reconciliation/old-ledgers.js';
import { manyBuckets } from '../../test/deletion/growth.js';
import { MemoryTable } from '../../test/support/memory-table.js';
import { NO_WAITS, SkippingTime, World } from '../../test/support/world.js';
import { MODEL } from '../harness/latency.js';

/** Each is one request to AWS. */
const REQUESTS = {
  table: ['get', 'getMany', 'query', 'transact'],
  names: ['refOf'],
  vault: ['openKey', 'createKey'],
  queues: ['send'],
  events: ['publish'],
  reconciliation: ['wake'],
};
const ITEMS_IN_PAGE = 1000;

export const catalogOf = (resources: number) => ({
  policy: { ...NO_WAITS, maxStartsPerHour: 100_000 },
  settlement: { period: '1d', retention: '7y' },
  resources: manyBuckets(resources),
});

function addTenant(world: World, tenant: string) {
  for (const { id } of world.catalog.targets) world.stores.put(id, `${tenant}/1`);
}

async function close(world: World, tenant: string) {
  addTenant(world, tenant);
  const { deletionJobId, state } = await world.close(tenant);
  assert.equal(state, 'VERIFIED');
  return deletionJobId;
}

/** Each ledger has a statement, a payout and an open entry. The last job has every resource, and the others have three. */
async function seed({ resources, jobs, ledgers }) {
  const time = new SkippingTime();
  time.skipped = -3 * DAY;
  const world = new World({ ...catalogOf(3), time, table: new MemoryTable(ITEMS_IN_PAGE) });
  world.groupsTasks = true;
  addTenant(world, 'neighbour');
  for (let n = 1; n < jobs; n++) await close(world, `former${n}`);
  world.deploy(catalogOf(resources));
  addTenant(world, 'neighbour');
  const job = await close(world, 'acme');
  const book = async (batch: string) => {
    const entries = Array.from({ length: ledgers }, (_, n) => entriesOf(`seller${n}`, batch, [100], world.now)[0]);
    for (const part of inBatches(entries, 100))
      assert.equal((await world.call('POST', '/v1/ledger/entries', { entries: part })).status, 200);
  };
  await book('settled');
  time.skipped = 0;
  await world.settle();
  await book('open');
  // As reconciliation's first tick does.
  await listOldLedgers({ ...world.deps, scanKeys: async () => ({ keys: world.table.all() }) });
  world.deps.reconciliation = { wake: async () => undefined };
  return { world, job };
}

/** `measure` also answers how long the API had a request in hand, and how many it made of AWS. */
export async function serveDeployment(size) {
  const { world, job } = await seed(size);
  const spent = { apiMs: 0, requests: 0 };
  for (const [port, methods] of Object.entries(REQUESTS)) {
    const direct = world.deps[port];
    const modelled =
      (method: string) =>
      async (...request) => {
        spent.requests++;
        await setTimeout(MODEL.requestMs);
        return direct[method](...request);
      };
    world.deps[port] = { ...direct, ...Object.fromEntries(methods.map((method) => [method, modelled(method)])) };
  }
  let [inHand, since] = [0, 0];
  const server = createServer(async (request, response) => {
    if (inHand++ === 0) since = performance.now();
    const { status, body } = await world.call(request.method, request.url, (await text(request)) || undefined);
    if (--inHand === 0) spent.apiMs += performance.now() - since;
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    job,
    url: `http://127.0.0.1:${server.address().port}`,
    addTenant: (tenant: string) => addTenant(world, tenant),
    async measure(work: () => Promise<unknown>) {
      Object.assign(spent, { apiMs: 0, requests: 0 });
      const started = performance.now();
      await work();
      return { ms: performance.now() - started, ...spent };
    },
    stop: () => server.close().closeAllConnections(),
  };
}
