import { compactVerify, createLocalJWKSet } from 'jose';
import { createApi } from '../../lib/api/app.js';
import { checkCatalog } from '../../lib/catalog/check.js';
import { resolveCatalog } from '../../lib/catalog/resolve.js';
import { systemClock } from '../../lib/core/clock.js';
import { MINUTE } from '../../lib/core/duration.js';
import { runEraser } from '../../lib/deletion/actions/eraser.js';
import { runGroup } from '../../lib/deletion/actions/group.js';
import { surveyNow } from '../../lib/deletion/actions/survey.js';
import { runVerifier } from '../../lib/deletion/actions/verifier.js';
import { advance } from '../../lib/deletion/coordinator/coordinator.js';
import { sweep } from '../../lib/deletion/coordinator/sweep.js';
import { runSettlement } from '../../lib/settlement/run.js';
import { messagesFor } from '../../lib/tasks/messages.js';
import { MemoryStores } from './memory-stores.js';
import { MemoryTable } from './memory-table.js';
import { testNames, testSigner, testVault } from './ports.js';
import { testRuntime } from './runtime.js';
import { asFunction } from './table-writes.js';
import { VirtualTime } from './virtual-time.js';

export const OPERATOR = 'arn:aws:sts::111122223333:assumed-role/Operator/shell';
export const NO_WAITS = { gracePeriod: '0s', freezeWait: '0s', quietPeriod: '0s', auditRetention: '2y' };

/** A resource for `MemoryStores`. */
export function bucket(name, fields = {}) {
  return { kind: 's3', bucket: `${name}-bucket`, prefix: '{tenant}/', ...fields };
}

/** For worlds that do real I/O: time is real, but for the idle stretches, which are skipped. */
export class SkippingTime {
  skipped = 0;
  clock = () => ({
    now: () => Date.now() + this.skipped,
    monotonic: () => performance.now() + this.skipped,
    sleep: systemClock.sleep,
  });
  run = (promise) => promise;
  advance = async (ms) => {
    this.skipped += ms;
  };
}

/** The production API, coordinator, eraser and verifier in one process, with queues and a tick that a test controls. */
export class World {
  messages = [];
  sent = [];
  deadLetters = [];
  events = [];
  catalogs = new Map();
  tableId = 'original';
  /** Messages for which this holds are lost. */
  drop = (_message) => false;
  /** Whether tasks share messages, as they do on SQS. Most tests follow one task at a time. */
  groupsTasks = false;
  /** What an invocation has left when it starts. */
  budgetMs = 120_000;

  constructor({
    resources,
    policy,
    time = new VirtualTime(),
    table = new MemoryTable(),
    stores = new MemoryStores(),
    ...rest
  }) {
    Object.assign(this, { time, table, stores, runtime: testRuntime({ clock: time.clock() }) });
    this.deploy({ resources, policy, ...rest });
    this.deps = {
      ...this.runtime,
      table,
      names: testNames,
      vault: testVault(),
      catalogs: { load: async (version) => this.catalogs.get(version) },
      currentCatalog: async () => this.catalog,
      queues: {
        send: async (wakeUps) => this.enqueue(this.groupsTasks ? messagesFor(wakeUps) : wakeUps),
        deadLetter: async (wakeUps) => void this.deadLetters.push(...wakeUps),
      },
      events: { publish: async (events) => void this.events.push(...events) },
      settlement: { wake: async (payload) => this.enqueue([{ queue: 'settlement', payload }]) },
      openEraser: stores.openEraser,
      openInspector: stores.openInspector,
      openCoverage: stores.openCoverage,
      openLinkReader: stores.openLinkReader,
      seeBackups: stores.seeBackups,
      signer: testSigner,
      tableId: async () => this.tableId,
      verifier: { call: (request) => surveyNow(this.as('verifier'), request) },
    };
    this.api = createApi(this.as('api'));
  }

  as(role) {
    return asFunction(role, this.deps);
  }

  get now() {
    return this.runtime.clock.now();
  }

  deploy({ policy, ...rest }) {
    this.catalog = resolveCatalog(checkCatalog({ policy: { ...NO_WAITS, ...policy }, ...rest }));
    this.catalogs.set(this.catalog.version, this.catalog);
  }

  enqueue(wakeUps) {
    this.sent.push(...wakeUps);
    const kept = wakeUps.filter((message) => !this.drop(message));
    this.messages.push(...kept.map((message) => ({ ...message, at: this.now + (message.delayMs ?? 0) })));
    this.messages.sort((a, b) => a.at - b.at);
  }

  async call(method, path, body?, actor = OPERATOR) {
    const text = typeof body === 'string' ? body : JSON.stringify(body);
    const request = new Request(`https://api.invalid${path}`, { method, body: text });
    const response = await this.time.run(Promise.resolve(this.api.fetch(request, { actor })));
    return { status: response.status, headers: response.headers, body: await response.json() };
  }

  async submit(tenantId, fields = {}) {
    const { status, body } = await this.call('POST', '/v1/deletions', { tenantId, ...fields });
    if (status !== 202) throw new Error(`Submit answered ${status}: ${body.detail}`);
    return body.deletionJobId;
  }

  async job(id) {
    return (await this.call('GET', `/v1/deletions/${id}`)).body;
  }

  act(id, action, body = {}) {
    return this.call('POST', `/v1/deletions/${id}/${action}`, body);
  }

  async tenant(action, fields = {}) {
    return this.call('POST', `/v1/tenants/${action}`, { tenantId: 'acme', ...fields });
  }

  /** Acts on a job, delivers every message, and answers with the job. */
  async actAndDrain(id, action, body = {}) {
    const reply = await this.act(id, action, body);
    if (reply.status !== 200) throw new Error(`${action} answered ${reply.status}: ${reply.body.detail}`);
    await this.drain();
    return this.job(id);
  }

  /** The payload, once a JOSE library has checked it against the published key; or the status of the refusal. */
  async certificate(id) {
    const { status, body } = await this.call('GET', `/v1/deletions/${id}/certificate`);
    if (status !== 200) return status;
    const { payload } = await compactVerify(body.jws, createLocalJWKSet((await this.call('GET', '/v1/keys')).body));
    return JSON.parse(Buffer.from(payload).toString());
  }

  async audit(id) {
    const records = [];
    for (let next = 1; next; ) {
      const { body } = await this.call('GET', `/v1/deletions/${id}/audit?next=${next}`);
      records.push(...body.records);
      next = body.next;
    }
    return records;
  }

  budget() {
    const endsAt = this.runtime.clock.monotonic() + this.budgetMs;
    return { getRemainingTimeInMillis: () => endsAt - this.runtime.clock.monotonic() };
  }

  settle(wake = {}) {
    return runSettlement(this.as('settlement'), this.catalog.settlement, wake, this.budget());
  }

  /** Starts the handler for a message, without letting time pass. */
  handle(message) {
    if (message.queue === 'coordinator') return advance(this.as('coordinator'), message.jobId);
    if (message.queue === 'settlement') return this.settle(message.payload);
    if (message.queue === 'verify') return runGroup(this.as('verifier'), message, this.budget(), runVerifier);
    return runGroup(this.as('eraser'), message, this.budget(), runEraser);
  }

  /** Delivers messages, delayed ones too, until none is left or `until` holds for the next. There is no tick. */
  async drain(until = (_message) => false) {
    for (let delivered = 0; this.messages.length > 0 && !until(this.messages[0]); delivered++) {
      if (delivered > 20_000) throw new Error('The messages never end.');
      const message = this.messages.shift();
      if (message.at > this.now) await this.time.advance(message.at - this.now);
      await this.time.run(this.handle(message));
    }
  }

  /** As `drain`, but handlers run at once, with at most `erasers` of them erasing. Answers the most that did. */
  drainTogether(erasers = 10) {
    const running = new Map();
    const erases = ({ queue }) => queue === 'primary' || queue === 'derived';
    const erasing = () => [...running.keys()].filter(erases).length;
    const deliver = async () => {
      let most = 0;
      for (; this.messages.length + running.size > 0; await this.runtime.clock.sleep(50)) {
        for (const message of this.messages.filter(({ at }) => at <= this.now)) {
          if (erases(message) && erasing() >= erasers) continue;
          this.messages.splice(this.messages.indexOf(message), 1);
          running.set(
            message,
            this.handle(message).finally(() => running.delete(message)),
          );
        }
        most = Math.max(most, erasing());
      }
      return most;
    };
    return this.time.run(deliver());
  }

  /** Lets time pass, with a tick after every `stepMs`. */
  async pass(ms, stepMs = MINUTE) {
    for (const end = this.now + ms; this.now < end; ) {
      const tickAt = Math.min(end, this.now + stepMs);
      await this.drain(({ at }) => at > tickAt);
      await this.time.advance(Math.max(0, tickAt - this.now));
      await this.time.run(sweep(this.as('coordinator'), this.budget()));
      await this.drain(({ at }) => at > this.now);
    }
  }

  /** Submits, delivers every message, and answers with the job. */
  async close(tenantId, fields = {}) {
    const id = await this.submit(tenantId, fields);
    await this.drain();
    return this.job(id);
  }

  statesOf(id) {
    return this.events
      .filter(({ detail }) => detail.deletionJobId === id)
      .filter(({ type }) => type === 'Deletion state changed')
      .map(({ detail }) => detail.state);
  }
}

/** A world in which `acme` and its neighbour `acme-test` each have one key in every resource. */
export function seededWorld({ resources = { files: bucket('files') }, ...rest } = {}) {
  const world = new World({ resources, ...rest });
  const ids = world.catalog.targets.map(({ id }) => id);
  for (const id of ids) world.stores.put(id, 'acme/1', 'acme-test/1');
  const untouched = world.stores.dump();
  const onlyNeighbour = Object.fromEntries(ids.map((id) => [id, ['acme-test/1']]));
  return { world, stores: world.stores, untouched, onlyNeighbour };
}
