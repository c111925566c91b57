import { type CommonException, DECLARED, OBJECT_LOCK } from '../../backups/exception.js';
import type { Target } from '../../catalog/catalog.js';
import { durationMs } from '../../core/duration.js';
import type { CertifiedException } from '../../evidence/certificate.js';
import type { Evidence } from '../../tasks/evidence.js';
import { evidenceOf } from './evidence.js';
import type { Facts } from './facts.js';
import type { Job } from './job.js';
import { linksTaskId } from './links.js';
import { driftIn, ignoreReason, lockException } from './obstacles.js';
import { retainedUntil } from './scope.js';
import { attested, erasureOf, keptBy, verificationOf } from './stage.js';
import { EXPIRY_SLACK_MS } from './timings.js';

export type Exception = Omit<CertifiedException, 'until'> & {
  readonly until?: number;
  /** The job checks again at `until`, and stays alive until it has seen the end. */
  readonly watched: boolean;
};

export const RECOVERY_WINDOW = 'recovery-window';

/** An exception for backups, whose end the job has yet to see. */
export function isOpenBackup({ kind, watched, state }: Exception): boolean {
  return watched && state !== 'closed' && !['retain', OBJECT_LOCK, RECOVERY_WINDOW].includes(kind);
}

function stateOf(ended: boolean, until: number, recheckedAt: number | undefined): Exception['state'] {
  if (ended) return 'closed';
  return (recheckedAt ?? 0) >= until + EXPIRY_SLACK_MS ? 'overdue' : 'open';
}

function lockedUntil(evidence: Evidence): number {
  return (evidence.lastFinding?.status === 'locked' && evidence.lastFinding.until) || 0;
}

function retentions(facts: Facts): Exception[] {
  const { job, catalog, now } = facts;
  const kept = keptBy(job);
  return catalog.targets.flatMap((target) => {
    const { retain } = target.config;
    const until = retainedUntil(job, target, now);
    if (!retain || until === undefined || (kept && !kept.includes(target.id))) return [];
    if (kept && now >= until && lockedUntil(evidenceOf(facts, target)) > 0) return [];
    const { approvedBy, inaccessibleBecause: because } = retain;
    return {
      name: target.id,
      kind: 'retain',
      covers: [target.id],
      state: 'open',
      until,
      approvedBy,
      because,
      watched: true,
    };
  });
}

/** The last moment at which a backup of the target could still have caught the tenant's data. */
function lastHeldData(facts: Facts, target: Target): number {
  const { job, now } = facts;
  const evidence = evidenceOf(facts, target);
  const seenEmpty = evidence.emptySince ?? Math.max(now, retainedUntil(job, target, now) ?? 0, lockedUntil(evidence));
  // A request that lands late can erase a stray write that no inspection has seen.
  return Math.max(seenEmpty, evidence.mayLandUntil ?? 0);
}

function backupsGone(name: string, evidence: Evidence, since: number, until: number): boolean {
  const sightings = evidence.backups?.filter(({ exception }) => exception === name) ?? [];
  // safeguard: backups-gone
  const gone = sightings.every((seen) => 'what' in seen && (seen.oldestAt ?? Number.POSITIVE_INFINITY) > since);
  return sightings.length > 0 && gone && (evidence.backupsSeenAt ?? 0) >= until;
}

function catalogued(facts: Facts, name: string, exception: CommonException): Exception[] {
  const { job, catalog, now } = facts;
  const { kind, approvedBy, inaccessibleBecause: because } = exception;
  // A resource that is left alone keeps its data, so its backups have no date. Its attestation covers them.
  const covered = catalog.targets.filter(
    ({ id, resource }) => exception.covers.includes(resource) && !attested(job, 'resource', id),
  );
  if (covered.length === 0) return [];
  const common = { name, kind, approvedBy, because, watched: true };

  if (kind === OBJECT_LOCK) {
    const locked = covered.filter(
      (target) => lockException({ target, evidence: evidenceOf(facts, target) }, catalog, now) === name,
    );
    const until = Math.max(...locked.map((target) => lockedUntil(evidenceOf(facts, target))));
    return locked.length > 0 ? [{ ...common, covers: locked.map(({ id }) => id), state: 'open', until }] : [];
  }

  const retentionMs = durationMs(exception.retention);
  const until = Math.max(...covered.map((target) => lastHeldData(facts, target))) + retentionMs;
  const seenGone = (target: Target): boolean =>
    backupsGone(name, evidenceOf(facts, target), lastHeldData(facts, target), until);
  // A replay moves the date, and an attestation from before it does not cover the backups made since.
  const isAttested = job.attestations.some(
    (each) => each.waives === 'expiry' && each.name === name && each.at >= until,
  );
  const recheckedAt = verificationOf(job)?.recheckedAt;
  const ended = isAttested || (kind !== DECLARED && (recheckedAt ?? 0) >= until && covered.every(seenGone));
  return [{ ...common, covers: covered.map(({ id }) => id), state: stateOf(ended, until, recheckedAt), until }];
}

/** It is listed until a re-check no longer finds anything that can be restored. */
function recoveryWindows(facts: Facts): Exception[] {
  return facts.catalog.targets.flatMap((target) => {
    const { lastFinding } = evidenceOf(facts, target);
    const until = lastFinding?.status === 'absent' ? lastFinding.recoverableUntil : undefined;
    if (until === undefined) return [];
    const because = 'AWS keeps what was deleted for a recovery window. Nothing can read it unless it is restored.';
    const [name, covers] = [`${RECOVERY_WINDOW}:${target.id}`, [target.id]];
    return { name, kind: RECOVERY_WINDOW, covers, state: 'open', until, because, watched: true };
  });
}

function attestations({ attestations }: Job): Exception[] {
  return attestations.map(({ waives, name, approvedBy, statement }) => ({
    name,
    kind: 'attested',
    covers: waives === 'resource' || waives === 'proof' ? [name] : [],
    state: waives === 'expiry' ? 'closed' : 'open',
    approvedBy,
    because: statement,
    watched: false,
  }));
}

function ignoredDrift(facts: Facts): Exception[] {
  const { job, catalog, now } = facts;
  const at = keptBy(job) ? (verificationOf(job)?.verifiedAt ?? now) : now;
  const drift = catalog.targets.flatMap((target) =>
    driftIn({ target, evidence: evidenceOf(facts, target) }, catalog, at),
  );
  return [...new Map(drift.map((finding) => [finding.match, finding]))].flatMap(([name, finding]) => {
    const because = ignoreReason(catalog, finding, at);
    return because === undefined
      ? []
      : { name, kind: 'ignored-drift', covers: [], state: 'open', because, watched: false };
  });
}

function ledger(job: Job): Exception[] {
  const until = erasureOf(job)?.ledgerKeptUntil;
  const because = 'Statements and entries are kept as financial records.';
  return until === undefined
    ? []
    : [{ name: 'ledger', kind: 'ledger', covers: [], state: 'open', until, because, watched: false }];
}

function linksCollectedAfresh({ job, tasks, catalog }: Facts): Exception[] {
  const afresh = tasks.get(linksTaskId(undefined))?.results.links?.afresh;
  const linked = new Set(
    afresh || job.followsAbandoned ? catalog.linkUses.map(({ resource }) => resource) : job.linkedLate,
  );
  const covers = catalog.targets.filter(({ resource }) => linked.has(resource)).map(({ id }) => id);
  if (covers.length === 0) return [];
  const because = job.followsAbandoned
    ? 'An earlier job was abandoned, and may have erased source items. An item that only those led to could not be found.'
    : afresh
      ? 'The job had dropped its linked values before it was replayed, so it collected them again. An item whose source item did not come back with it could not be found.'
      : 'These resources were attested, or not in the catalog, while their source items were erased. An item whose value had not been collected by then could not be found.';
  return [{ name: 'links:afresh', kind: 'links-collected-afresh', covers, state: 'open', because, watched: false }];
}

function uncheckedAfterReopen({ unchecked = [] }: Job): Exception[] {
  if (unchecked.length === 0) return [];
  const because =
    "The job was replayed after the id was reopened. These resources cannot tell the old generation's data from the new one's, so they were neither erased nor checked again.";
  return [{ name: 'reopened', kind: 'reopened', covers: unchecked, state: 'open', because, watched: false }];
}

/**
 * Everything that the job does not certify as gone. The list is worked out from the evidence each time, and never
 * stored. Until the job is VERIFIED, the dates are the earliest possible.
 */
export function exceptionsOf(facts: Facts): Exception[] {
  return [
    ...retentions(facts),
    ...Object.entries(facts.catalog.exceptions).flatMap(([name, exception]) => catalogued(facts, name, exception)),
    ...recoveryWindows(facts),
    ...attestations(facts.job),
    ...ignoredDrift(facts),
    ...linksCollectedAfresh(facts),
    ...uncheckedAfterReopen(facts.job),
    ...ledger(facts.job),
  ];
}
