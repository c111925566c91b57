import assert from 'node:assert/strict';
import { EventEmitter, on } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CloudWatchLogsClient } from '@aws-sdk/client-cloudwatch-logs';
import { ApiClient } from '../../cli/api-client.js';
import { deploy } from '../../cli/local/deploy.js';
import { readLogs } from '../../cli/local/logs.js';
import { scratchFolder } from '../../cli/local/tethered.js';
import { SECOND } from '../../lib/core/duration.js';
import { inParallel } from '../../lib/core/in-parallel.js';
import { type Call, type Hook, type Reply, routeFunctions } from '../../test/support/aws-proxy.js';
import { NO_WAITS } from '../../test/support/world.js';
import { type ModelledAws, withModelledAws } from '../harness/latency.js';
import { sendAsRoot } from './as-root.js';

export const STACK_NAME = 'Bench';

/** With no tick, a job that needs one falls silent. */
const LONGEST_SILENCE_MS = 30 * SECOND;
/** A settlement run that is waiting its turn is silent for up to four seconds. */
const QUIET_MS = 5 * SECOND;
const SUBMITS_IN_FLIGHT = 4;

type Stamp = 'verifiedAt' | 'finishedAt';

export interface Exchange {
  readonly call: Call;
  readonly reply: Reply;
  readonly at: number;
}

async function removeTicks(endpoint: string) {
  const send = async (method: string, path: string) =>
    JSON.parse(String((await sendAsRoot(endpoint, { service: 'scheduler', method, path })).body));
  const { Schedules } = await send('GET', '/schedules');
  assert.notEqual(Schedules.length, 0);
  for (const { Name } of Schedules) await send('DELETE', `/schedules/${Name}`);
  assert.deepEqual((await send('GET', '/schedules')).Schedules, []);
}

/** The job record that a call stored, in wire format. */
function jobStoredBy(call: Call, reply: Reply) {
  if (call.operation !== 'TransactWriteItems' || reply.status !== 200) return undefined;
  return JSON.parse(String(call.body)).TransactItems.find(({ Put }) => Put?.Item.sk.S === 'JOB')?.Put.Item;
}

/** Jobs are followed by what passes the proxy, since polling the API would be a load of its own. */
export class Stack {
  readonly aws: ModelledAws;
  readonly api: ApiClient;
  readonly tableName: string;
  /** Replace it to send some calls elsewhere. */
  route: Hook = (_call, forward) => forward();
  private readonly seen = new EventEmitter().setMaxListeners(0);

  constructor(aws: ModelledAws, { api, tableName }) {
    this.aws = aws;
    this.api = new ApiClient(api);
    this.tableName = tableName;
    aws.hook = async (call, forward) => {
      const reply = await this.route(call, forward);
      if (!reply) return undefined;
      this.seen.emit('exchange', { call, reply, at: performance.now() });
      const job = jobStoredBy(call, reply);
      if (job) this.seen.emit(job.reference.S, job, performance.now());
      return reply;
    };
  }

  /** Answers with a function that stops the watch. */
  watch(listener: (exchange: Exchange) => void) {
    this.seen.on('exchange', listener);
    return () => this.seen.off('exchange', listener);
  }

  /** Waits until no function is at work. One that was ended while it led would leave its lease to lapse. */
  quiet() {
    return new Promise((resolve) => {
      const silence = setTimeout(() => resolve(stopWatching()), QUIET_MS);
      const stopWatching = this.watch(() => silence.refresh());
    });
  }

  /** Answers with a function that waits until the job is stored with that stamp. `ms` counts from the request. */
  private async submit(tenantId: string, until: Stamp) {
    const reference = crypto.randomUUID();
    const changes = on(this.seen, reference);
    const silence = setTimeout(() => this.seen.emit(reference, undefined), LONGEST_SILENCE_MS).unref();
    const stopWatching = this.watch(({ call }) => call.worker && silence.refresh());
    const started = performance.now();
    const { deletionJobId: id } = await this.api.post('/v1/deletions', { tenantId, reference });
    const submitMs = performance.now() - started;
    return async () => {
      for await (const [job, at] of changes) {
        if (!job)
          assert.fail(
            `A job waits for a tick: ${JSON.stringify(await this.api.get(`/v1/deletions/${id}`))}\nThe functions logged:\n${await this.errorsLogged()}`,
          );
        const { activity, verification, ...stage } = job.stage.M;
        const { stop, retry, [until]: stamp } = { ...stage, ...activity?.M, ...verification?.M };
        assert(!stop && !retry, `A job met trouble: ${JSON.stringify(stop ?? retry)}`);
        if (!stamp) continue;
        stopWatching();
        clearTimeout(silence);
        return { id, submitMs, ms: at - started };
      }
    };
  }

  async close(tenantId: string, until: Stamp = 'verifiedAt') {
    return (await this.submit(tenantId, until))();
  }

  /** Submits a few at a time, because each concurrent request to the API is a new process here. */
  async closeTogether(tenantIds: readonly string[]) {
    const endings = await inParallel(tenantIds, SUBMITS_IN_FLIGHT, (tenantId) => this.submit(tenantId, 'verifiedAt'));
    return Promise.all(endings.map((ending) => ending()));
  }

  private async errorsLogged() {
    return (await readLogs(new CloudWatchLogsClient({}), { filterPattern: 'errorClass' })).map(
      ({ message }) => message,
    );
  }

  /** How many items a job says that it has erased, once the API confirms its state. */
  async erasedBy(id: string, state = 'VERIFIED') {
    const job = await this.api.get(`/v1/deletions/${id}`);
    assert.equal(job.state, state);
    return job.resources.reduce((sum, { deleted }) => sum + deleted, 0);
  }
}

/** The real stack in a new emulator, with no waits, no ticks, and its functions' calls sent through the proxy. */
export function withStack<Result>(
  { policy = {}, ...catalog },
  work: (stack: Stack) => Promise<Result>,
  entry?: string[],
) {
  return withModelledAws(async (aws) => {
    const scratch = scratchFolder();
    const catalogFile = join(scratch.path, 'closeout.json');
    const unbraked = { ...NO_WAITS, maxStartsPerHour: 100_000, ...policy };
    await writeFile(catalogFile, JSON.stringify({ ...catalog, policy: unbraked }));
    const options = { endpoint: aws.direct, catalogFile, stackName: STACK_NAME, report() {} };
    const deployment = await deploy(options).finally(scratch.remove);
    await removeTicks(aws.direct);
    await routeFunctions(aws.direct, aws.endpoint);
    return work(new Stack(aws, deployment));
  }, entry);
}
