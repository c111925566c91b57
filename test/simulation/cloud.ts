import { Refusal } from '../../lib/core/errors.js';
import { errorFields } from '../../lib/core/telemetry.js';
import { runEraser } from '../../lib/deletion/actions/eraser.js';
import { runGroup } from '../../lib/deletion/actions/group.js';
import { runVerifier } from '../../lib/deletion/actions/verifier.js';
import { advance } from '../../lib/deletion/coordinator/coordinator.js';
import { sweep } from '../../lib/deletion/coordinator/sweep.js';
import { PAYOUTS_STUCK } from '../../lib/settlement/metrics.js';
import { runSettlement } from '../../lib/settlement/run.js';
import { messagesFor } from '../../lib/tasks/messages.js';
import { releaseOf } from './catalogs.js';
import { Service } from './network.js';
import { Process } from './process.js';
import { MINUTE, SECOND } from './units.js';

// As the constructs set them.
const FUNCTION_TIMEOUT_MS = 2 * MINUTE;
const API_TIMEOUT_MS = 29 * SECOND;
const VISIBILITY_MS = 12 * MINUTE;
const MAX_RECEIVES = 5;

const settle = (wake) => async (deps, budget) =>
  runSettlement(deps, (await deps.currentCatalog()).settlement, wake, budget);
const HANDLERS = {
  coordinator: ({ jobId }) => ['coordinator', (deps) => advance(deps, jobId)],
  primary: (message) => ['eraser', (deps, budget) => runGroup(deps, message, budget, runEraser)],
  derived: (message) => HANDLERS.primary(message),
  verify: (message) => ['verifier', (deps, budget) => runGroup(deps, message, budget, runVerifier)],
  settlement: ({ wake }) => ['settlement', settle(wake)],
};

/** Lambda, SQS, EventBridge and the scheduler. It wires the production logic as lambdas/ does. */
export class Cloud {
  releases = new Map();
  /** The metric's latest value. */
  payoutsStuck = 0;

  constructor(sim) {
    this.sim = sim;
    this.messaging = new Service(sim, 'messaging');
    this.deploy(sim.plan.release);
  }

  /** Invocations that have begun keep the release that they began with. */
  deploy(choices) {
    this.release = releaseOf(choices);
    this.releases.set(this.release.catalog.version, this.release);
    this.sim.note?.('operator', `deploys ${JSON.stringify(choices)}`);
  }

  runtimeOf(process) {
    const { sim } = this;
    const log = (event, fields) => {
      sim.note?.(process.name, `logs ${event} ${JSON.stringify(fields ?? {})}`);
      sim.checker.secrets.inspect(`The log line ${event}`, fields);
      if (event === 'lease.acquired') process.leads = fields;
      if (/^(Type|Range|Reference|Syntax)Error$/.test(fields?.error)) {
        sim.violate('defect', `${process.name} threw a ${fields.error}. ${fields.stack?.join('\n') ?? ''}`);
      }
    };
    const record = (metric, value, dimensions) => {
      sim.checker.secrets.inspect('A metric', dimensions);
      if (metric === PAYOUTS_STUCK) this.payoutsStuck = value;
    };
    return {
      clock: process.clock,
      random: sim.dice,
      log: { info: log, warn: log, error: log },
      metrics: { record },
      table: sim.table.connect(process),
    };
  }

  depsOf(process) {
    const { sim, release } = this;
    const { checker, stores } = sim;
    const each = (what, take) => async (messages) => {
      checker.secrets.inspect(what, messages);
      if (messages.length > 0) await this.messaging.request(process, () => messages.forEach(take));
    };
    const sendEach = each('A message', (message) => this.enqueue(message));
    const send = (wakeUps) => sendEach(messagesFor(wakeUps));
    const { names, vault, signer } = sim.keys.connect(process);
    const { clock, random, log, metrics, table } = this.runtimeOf(process);
    return {
      clock,
      random,
      log,
      metrics,
      table,
      names,
      vault,
      signer,
      tableId: async () => sim.table.id,
      catalogs: { load: async (version) => this.releases.get(version).catalog },
      currentCatalog: async () => release.catalog,
      queues: { send, deadLetter: each('A dead letter', ({ jobId }) => checker.jobs.deadLettered(jobId)) },
      events: { publish: each('An event', (event) => checker.published(event)) },
      settlement: { wake: (wake) => send([{ queue: 'settlement', wake }]) },
      openEraser: (request) => stores.openEraser(process, request, release),
      openCoverage: (request) => stores.openCoverage(process, request),
      openInspector: (request) => stores.openInspector(process, request),
      openLinkReader: (request) => stores.openLinkReader(process, request),
      sortLimits: sim.plan.sortLimits,
      seeBackups: (request, signal) => sim.backups.see(process, request, signal),
      openProvider: (name) => sim.bank.open(process, name, release.keyLifetimeMs),
    };
  }

  /** Resolves with `{ value }`, `{ refusal }` or, if it failed, died or timed out, `{ failed }`. */
  invoke(kind, handler, timeoutMs = FUNCTION_TIMEOUT_MS) {
    return new Promise((resolve) => {
      const process = new Process(this.sim, kind, { timeoutMs });
      const deps = this.depsOf(process);
      const end = (result) => {
        process.end();
        resolve(result);
      };
      const fail = (error) => {
        if (error instanceof Refusal) return end({ refusal: error.code });
        deps.log.error('handler.fault', errorFields(error));
        end({ failed: true });
      };
      process.onDeath = () => resolve({ failed: true });
      (async () => handler(deps, process.budget, process))().then((value) => end({ value }), fail);
    });
  }

  async api(what, handler) {
    this.sim.note?.('caller', `asks to ${what}`);
    const reply = await this.invoke('api', handler, API_TIMEOUT_MS);
    this.sim.note?.('caller', `${reply.failed ? 'gets no answer' : `is told ${reply.refusal ?? 'yes'}`}: ${what}`);
    return reply;
  }

  enqueue(message) {
    const { sim } = this;
    const { dice } = sim;
    if (sim.fault('dropped message', message.queue)) return;
    const deliverIn = (ms) => sim.time.after((message.delayMs ?? 0) + ms, () => this.deliver(message, 1));
    deliverIn(sim.fault('reordered message', message.queue) ? dice.spread(100, 10 * MINUTE) : dice.between(5, 80));
    if (sim.fault('duplicated message', message.queue)) deliverIn(dice.spread(5, 30 * MINUTE));
  }

  async deliver(message, receives) {
    const again = this.sim.time.after(VISIBILITY_MS, () => this.deliver(message, receives + 1));
    const retried = message.queue !== 'settlement' && receives < MAX_RECEIVES;
    const { failed } = await this.invoke(...HANDLERS[message.queue](message));
    if (!(failed && retried)) again.run = undefined;
  }

  /** A tick that would find nothing in the due index is nearly always left out: it costs time, and changes nothing. */
  tick() {
    const { sim } = this;
    // A tick also counts the stuck payouts, which need not be due.
    const due = { ...sim.table.glance().due, ...(sim.caretaker.awaitsAlarm() && { settlement: 0 }) };
    const fire = (kind, handler) => {
      const idle = due[kind] > sim.time.now + (sim.isFaulty ? sim.plan.maxOffsetMs : 0);
      if ((idle && !(sim.isFaulty && sim.dice.chance(0.02))) || sim.fault('missed tick', kind)) return;
      this.invoke(kind, handler);
      if (sim.fault('doubled tick', kind)) sim.time.after(sim.dice.spread(1, MINUTE), () => this.invoke(kind, handler));
    };
    fire('sweep', sweep);
    fire('settlement', settle({}));
  }
}
