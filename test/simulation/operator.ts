import { attest } from '../../lib/deletion/commands/attest.js';
import { abandon, cancel } from '../../lib/deletion/commands/cancel.js';
import { replay } from '../../lib/deletion/commands/controls.js';
import { pauseAll, resumeAll } from '../../lib/deletion/commands/pause.js';
import { decidePayout } from '../../lib/deletion/commands/payouts.js';
import { resume } from '../../lib/deletion/commands/resume.js';
import { submit } from '../../lib/deletion/commands/submit.js';
import { hold, release, reopen } from '../../lib/deletion/commands/tenants.js';
import { pauseLease, resumeLease, revokeLease } from '../../lib/lease/operator.js';
import { listPayouts } from '../../lib/settlement/payouts/list.js';
import { readPayout, recordReport } from '../../lib/settlement/payouts/results.js';
import { wakeFor, wakeSettlement } from '../../lib/settlement/shards.js';
import { writeOff } from '../../lib/settlement/write-off.js';
import { aliasOf } from './catalogs.js';
import { MINUTE, SECOND } from './units.js';

const actor = 'operator';
const short = ({ id }) => id.slice(0, 8);
const requestFor = ({ id }) => ({ jobId: id, actor });

/** What a person can ask of the API, as its routes carry it out. A `job` is what the checker knows of one. */
export class Operator {
  tickets = 0;

  constructor(sim) {
    this.sim = sim;
  }

  ask(what, handler) {
    return this.sim.cloud.api(what, handler);
  }

  /** Asks until it has an answer. */
  async submit(tenant, generation) {
    const { sim } = this;
    const reference = `T-${++this.tickets}`;
    sim.checker.jobs.tickets.set(reference, { tenant, generation });
    const request = {
      tenantId: tenant,
      aliases: { crm: aliasOf(tenant) },
      reference,
      ...(generation > 1 && { generation }),
    };
    const { value, failed } = await this.ask(`close ${tenant} ${generation}`, (deps) => submit(deps, request, actor));
    if (value) sim.checker.jobs.accepted(value.job.id);
    if (failed) sim.soon(5 * SECOND, 2 * MINUTE, () => this.submit(tenant, generation));
  }

  async cancel(job) {
    const { attempt } = job;
    const { value, refusal } = await this.ask(`cancel ${short(job)}`, (deps) => cancel(deps, requestFor(job)));
    if (refusal && !this.sim.tableIsRestored) this.sim.checker.brakes.cancelRefused(job, attempt);
    if (value && this.sim.isFaulty) this.sim.soon(10, 2 * MINUTE, () => this.submit(job.tenant, job.generation));
  }

  abandon(job) {
    const reason = { statement: 'A mistake.', approvedBy: 'legal' };
    return this.ask(`abandon ${short(job)}`, (deps) => abandon(deps, requestFor(job), reason));
  }

  resume(job, request) {
    return this.ask(`resume ${short(job)} ${JSON.stringify(request)}`, (deps) =>
      resume(deps, requestFor(job), request),
    );
  }

  attest(job, name) {
    job.vouchedFor.add(name);
    const request = { name, statement: 'Checked by hand.', approvedBy: 'privacy' };
    return this.ask(`attest ${name} of ${short(job)}`, (deps) => attest(deps, requestFor(job), request));
  }

  replay(job) {
    const request = { tenantId: job.tenant, aliases: { crm: aliasOf(job.tenant) }, allowAliasReuse: true };
    return this.ask(`replay ${short(job)}`, (deps) => replay(deps, requestFor(job), request));
  }

  hold(tenantId, holdId) {
    return this.ask(`hold ${tenantId} ${holdId}`, (deps) => hold(deps, { tenantId, actor }, holdId));
  }

  release(tenantId, holdId) {
    return this.ask(`release ${tenantId} ${holdId}`, (deps) => release(deps, { tenantId, actor }, holdId));
  }

  reopen(tenantId) {
    return this.ask(`reopen ${tenantId}`, (deps) => reopen(deps, { tenantId, actor, allowAttested: true }));
  }

  pause() {
    return this.ask('pause every job', (deps) => pauseAll(deps, actor));
  }

  unpause(allow) {
    this.sim.checker.brakes.allowed(allow);
    return this.ask('lift the pause', (deps) => resumeAll(deps, actor, allow));
  }

  lease(action, name) {
    const change = { pause: pauseLease, resume: resumeLease, revoke: revokeLease }[action];
    return this.ask(`${action} the lease ${name}`, (deps) => change(deps, name));
  }

  writeOff(tenant) {
    const approval = { approvedBy: 'finance', reason: `Case ${++this.tickets}`, actor };
    return this.ask(`write off the debt of ${tenant}`, async (deps) => {
      const { settlement } = await deps.currentCatalog();
      const ref = await deps.names.refOf(tenant);
      await writeOff(deps, settlement, ref, approval);
      await wakeSettlement(deps, wakeFor(ref, settlement));
    });
  }

  decide({ payoutId, amount }) {
    const verdict = this.sim.isFaulty && this.sim.dice.chance(0.3) ? 'decline' : 'approve';
    if (verdict === 'approve') this.sim.checker.money.approved.add(payoutId);
    return this.ask(`${verdict} ${payoutId}`, async (deps) => {
      const { settlement } = await deps.currentCatalog();
      const { ref } = await readPayout(deps.table, payoutId);
      await decidePayout(deps, settlement, ref, { payoutId, verdict, amount, by: actor });
      await wakeSettlement(deps, wakeFor(ref, settlement));
    });
  }

  /** Pays a payout that is the user's to pay, then reports what the bank shows. No trace of it is reported as failed. */
  async resolvePayout(payoutId) {
    const { bank } = this.sim;
    const { value } = await this.ask(`show the payout ${payoutId}`, (deps) => listPayouts(deps, { payoutId }));
    const payout = value?.payouts[0];
    if (!payout || payout.state === 'queued' || payout.state === 'declined') return;
    if (payout.state === 'awaiting-approval') return this.decide(payout);
    if (['pending', 'held'].includes(payout.state) && bank.statusOf(payoutId) === 'not-found') bank.pay(payout);
    const found = bank.statusOf(payoutId);
    if (found === 'accepted') return;
    const status = found === 'not-found' ? 'failed' : found;
    if (this.sim.isFaulty)
      await new Promise((resolve) => this.sim.soon(this.sim.dice.pick([1, 30 * SECOND]), MINUTE, resolve));
    await this.ask(`record ${payoutId} as ${status}`, async (deps) => {
      const { settlement } = await deps.currentCatalog();
      const { payout, closing } = await recordReport(deps, settlement, { payoutId, status, by: actor });
      if (closing) await wakeSettlement(deps, wakeFor(payout.ref, settlement));
    });
  }
}
