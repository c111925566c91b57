import { SECOND } from '../units.js';

const countsIn = (task) => Object.entries(task?.results.evidence ?? {}).map(([place, { deleted }]) => [place, deleted]);
const add = (counts, name, more) => counts.set(name, (counts.get(name) ?? 0) + more);

/**
 * A divided task goes on, or ends, only when the store has seen the last page of every part. At most four parts are
 * queued at once. A certificate states what the workers counted, and that is never more than they erased. All jobs
 * together keep to `ratePerSecond`.
 */
export class PartChecker {
  /** By job id. */
  known = new Map();
  /** The ids of the parts whose last page has been erased, or was empty. */
  ended = new Set();
  /** By place. */
  pages = new Map();

  constructor(sim) {
    this.sim = sim;
  }

  fail(promise, jobId, message) {
    this.sim.violate(promise, `Job ${jobId} ${message}.`);
  }

  of(jobId) {
    if (!this.known.has(jobId)) this.known.set(jobId, { divided: new Map(), counted: new Map(), erased: new Map() });
    return this.known.get(jobId);
  }

  committed(sender, changes) {
    for (const { before, after } of changes) {
      if (after?.sk === 'CERTIFICATE') this.certified(changes.find((each) => each.after?.sk === 'JOB').after.id, after);
      if (!after?.sk.startsWith('TASK#')) continue;
      if (sender.kind === 'eraser') this.reported(before, after);
      else if (after.partOf) this.queued(after);
      else if (before?.status === 'divided' && after.status !== 'divided') this.joined(sender, before, after);
    }
  }

  /** Undefined for a part of a division that has been given up. */
  divisionOf({ jobId, partOf, division }) {
    const known = this.of(jobId).divided.get(`TASK#${partOf}`);
    return known?.id === division ? known : undefined;
  }

  reported(before, after) {
    const { divided, counted } = this.of(after.jobId);
    if (!after.partOf && after.status === 'divided' && before.status !== 'divided') {
      divided.set(after.sk, { id: after.division, awaited: new Set(), statuses: new Map(), reportedAt: -1 });
    }
    const division = after.partOf ? this.divisionOf(after) : divided.get(after.sk);
    if (after.partOf && !division) return;
    for (const [place, deleted] of countsIn(after)) add(counted, place, deleted);
    for (const [place, deleted] of countsIn(before)) add(counted, place, -deleted);
    if (after.partOf) Object.assign(division, { reportedAt: this.sim.time.now }).statuses.set(after.sk, after.status);
    if (after.status !== 'divided') return;
    const partIn = (cursor) => this.sim.keys.reveal(cursor).part;
    if (after.partOf) division.awaited.delete(partIn(before.cursor));
    for (const cursor of after.spare) division.awaited.add(partIn(cursor));
  }

  queued(part) {
    const statuses = this.divisionOf(part)?.statuses.set(part.sk, part.status) ?? [];
    const atWork = [...statuses.values()].filter((status) => status !== 'done' && status !== 'divided');
    if (atWork.length > 4) this.fail('defect', part.jobId, 'has more parts at work than it may');
  }

  joined({ process }, before, { jobId, sk, round }) {
    const job = this.of(jobId);
    const { awaited, reportedAt } = job.divided.get(sk);
    job.divided.delete(sk);
    // A new round takes the counts that it read, although a part of the old one may still be reporting.
    if (round !== before.round) job.mayHaveLostCounts ||= reportedAt >= process.bornAt;
    else if ([...awaited].some((part) => !this.ended.has(part)))
      this.fail('P5', jobId, 'went on before a part had ended');
  }

  certified(jobId, { signature }) {
    const { counted, erased, mayHaveLostCounts } = this.of(jobId);
    for (const { name, deleted } of this.sim.keys.reveal(signature).resources) {
      const most = Math.min(counted.get(name) ?? 0, erased.get(name) ?? 0);
      if (deleted > most || (deleted < counted.get(name) && !mayHaveLostCounts)) {
        this.fail(
          'P4',
          jobId,
          `certifies ${deleted} erased from ${name}, and its workers counted ${counted.get(name)}`,
        );
      }
    }
  }

  landed({ jobId, place }, rows) {
    add(this.of(jobId).erased, place, rows.length);
  }

  /** A page takes its turn after it is listed and before it is sent. The rate is booked by the workers' own clocks. */
  sent({ jobId, place, own }, size, listedAt) {
    const perSecond = own.rates[place];
    if (!perSecond) return;
    const { time, plan } = this.sim;
    const pages = [...(this.pages.get(place) ?? []), { size, listedAt }].sort((a, b) => b.listedAt - a.listedAt);
    this.pages.set(place, pages);
    const isTrue = ['clock offset', 'clock jump', 'clock drift'].every((fault) => !this.sim.faults.has(fault));
    let items = 0;
    for (const page of pages) {
      items += page.size;
      const allowedMs = time.now - page.listedAt + 2 * SECOND + (isTrue ? 0 : plan.skewMs);
      if (items > (perSecond * allowedMs) / SECOND) this.fail('rate', jobId, `took ${place} past its ratePerSecond`);
    }
  }
}
