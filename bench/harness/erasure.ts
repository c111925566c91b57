import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { CreateKeyCommand, KMSClient } from '@aws-sdk/client-kms';
import { CreateQueueCommand, DeleteMessageCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { emulatorEnvironment } from '../../cli/local/emulator.js';
import { KmsVault } from '../../lib/aws/kms-vault.js';
import { tableIdentity } from '../../lib/aws/table-identity.js';
import { checkCatalog } from '../../lib/catalog/check.js';
import { storeCatalog } from '../../lib/catalog/stored.js';
import { ENV, queueVariable } from '../../lib/core/environment.js';
import { linksTaskId } from '../../lib/deletion/model/links.js';
import { createControlTable } from '../../test/support/control-table.js';
import { createWideRole } from '../../test/support/real-world.js';
import { NO_WAITS, SkippingTime, World } from '../../test/support/world.js';
import { atMost, count, duration, medianOf, type Row, times } from './figures.js';
import { bundleOf, startFunction } from './function-process.js';
import { type ModelledAws, Tally } from './latency.js';

/** Lifts `ratePerSecond`. */
export const UNPACED = { ratePerSecond: 1_000_000_000 };
export const UNPACED_READS = { readsPerSecond: 1_000_000_000 };

const QUEUES = ['coordinator', 'primary', 'derived', 'verify'];

/** What one function spent, over all its invocations for one purpose. */
class Spent {
  ms = 0;
  cpuMs = 0;
  peakMb = 0;
  invocations = 0;
  inStoreMs = 0;
  tally = new Tally();
}

/** The API and the coordinator run in this process, untimed. The workers get all that their functions would. */
export async function deploy(aws: ModelledAws, { policy, ...rest }) {
  const catalog = { ...rest, policy: { ...NO_WAITS, workersPerStore: 1, ...policy } };
  const { table, tableName, client } = await createControlTable();
  const time = new SkippingTime();
  const world = new World({ ...catalog, time, table });
  const [kms, sqs] = [new KMSClient({}), new SQSClient({})];
  const { KeyId } = (await kms.send(new CreateKeyCommand({}))).KeyMetadata;
  world.deps.vault = new KmsVault(kms, KeyId);
  const urls = {};
  for (const queue of QUEUES)
    urls[queue] = (await sqs.send(new CreateQueueCommand({ QueueName: randomUUID() }))).QueueUrl;
  world.deps.tableId = tableIdentity(client, tableName, world.runtime.clock);
  const env = {
    ...emulatorEnvironment(aws.endpoint),
    ...Object.fromEntries(QUEUES.map((queue) => [queueVariable(queue), urls[queue]])),
    [ENV.deployment]: 'bench',
    [ENV.table]: tableName,
    [ENV.catalogVersion]: await storeCatalog(world.deps, checkCatalog(catalog)),
    [ENV.dataKey]: KeyId,
    // The catalog has no alias and protects nobody, so the workers never use this key.
    [ENV.referenceKey]: 'unused',
    [ENV.storeRole]: await createWideRole(),
  };
  async function collectMessages() {
    for (const [queue, QueueUrl] of Object.entries(urls)) {
      for (let more = true; more; ) {
        const { Messages = [] } = await sqs.send(new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }));
        for (const { Body, ReceiptHandle } of Messages) {
          world.enqueue([{ queue, ...JSON.parse(Body) }]);
          await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
        }
        more = Messages.length === 10;
      }
    }
  }
  return { world, env, collectMessages };
}

/**
 * Takes a tenant from submit to VERIFIED, with one built eraser and verifier in new processes behind the proxy. `ms` is
 * the time inside the eraser's handler: its claim, keys, session, connections, checks, checkpoints and report.
 * `verifier` is what the two clean passes took, `survey` the inspections before them, and `links` every refresh.
 * It fails unless `expected` items were erased in one round; the caller checks the neighbour. `rest` is the rest of the catalog, and `storeMs`
 * reads how much time the store's server has spent so far.
 */
export async function timeErasure(
  aws: ModelledAws,
  resources,
  tenantId: string,
  expected: number,
  rest = {},
  storeMs = async () => 0,
) {
  const { world, env, collectMessages } = await deploy(aws, { ...rest, resources });
  const [eraser, verifier] = [
    await startFunction(bundleOf('eraser'), env),
    await startFunction(bundleOf('verifier'), env),
  ];
  const spent = { links: new Spent(), survey: new Spent(), eraser: new Spent(), verifier: new Spent() };
  const inProcess = world.handle.bind(world);
  world.handle = async (message) => {
    if (message.queue === 'coordinator') return inProcess(message);
    const erases = message.queue !== 'verify';
    assert(!erases || spent.verifier.invocations === 0, 'The eraser left something for a second round.');
    const inspecting = spent.eraser.invocations > 0 ? spent.verifier : spent.survey;
    const sums = erases ? spent.eraser : message.target === linksTaskId(undefined) ? spent.links : inspecting;
    const event = { Records: [{ messageId: 'only', body: JSON.stringify(message) }] };
    sums.inStoreMs -= await storeMs();
    const { result } = await aws.measure(() => (erases ? eraser : verifier).invoke(event), sums.tally);
    assert.deepEqual(result.reply, { batchItemFailures: [] });
    sums.inStoreMs += await storeMs();
    sums.ms += result.ms;
    sums.cpuMs += result.cpuMs;
    sums.peakMb = result.peakMb;
    sums.invocations++;
    await collectMessages();
  };
  try {
    const job = await world.close(tenantId);
    const logs = eraser.log() + verifier.log();
    assert.equal(job.state, 'VERIFIED', `${JSON.stringify(job)}\n${logs}`);
    assert.doesNotMatch(logs, /"result":"fault"/);
    assert.equal(
      job.resources.reduce((sum, { deleted }) => sum + deleted, 0),
      expected,
    );
    return { ...spent.eraser, links: spent.links, survey: spent.survey, verifier: spent.verifier };
  } finally {
    await Promise.all([eraser.stop(), verifier.stop()]);
  }
}

type Erasure = Awaited<ReturnType<typeof timeErasure>>;

/** Where a task's time went. The parts overlap, and `inServer` names those of the store. */
export function profileRow(name: string, runs: readonly Spent[], inServer: Record<string, (run) => number> = {}): Row {
  const parts = {
    'waiting for AWS': ({ tally }) => tally.waitedMs,
    "the worker's CPU": ({ cpuMs }) => cpuMs,
    ...inServer,
  };
  const figures = Object.entries(parts).map(([part, pick]) => `${part} ${duration(medianOf(runs, pick))}`);
  return { work: `${name}: profile`, figure: figures.join('; ') };
}

export const MAX_MEMORY_MB = 256;

/** How time and memory grow from a tenth of the size, and what verification took. */
export function scalingRows(name: string, full: readonly Erasure[], tenth: readonly Erasure[]): Row[] {
  const both = (pick: (erasure: Erasure) => number) => [medianOf(tenth, pick), medianOf(full, pick)];
  const [shortMs, longMs] = both(({ ms }) => ms);
  const [smallMb, largeMb] = both(({ peakMb }) => peakMb);
  return [
    {
      work: `${name}: time, from a tenth of the size`,
      figure: `${times(longMs / shortMs)}: ${duration(shortMs)} to ${duration(longMs)}`,
      target: atMost(longMs / shortMs, 12),
    },
    {
      work: `${name}: peak memory, from a tenth`,
      figure: `${times(largeMb / smallMb)}: ${count(smallMb)} to ${count(largeMb)} MB`,
      target: {
        text: `at most 1.3x, under ${MAX_MEMORY_MB} MB`,
        met: largeMb <= 1.3 * smallMb && largeMb < MAX_MEMORY_MB,
      },
    },
    { work: `${name}: verification`, figure: duration(medianOf(full, ({ verifier }) => verifier.ms)) },
  ];
}
