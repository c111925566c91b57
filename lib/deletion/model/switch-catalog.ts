import type { Catalog, Link, Target } from '../../catalog/catalog.js';
import { counterpartsOf, sameLinkIn } from '../../catalog/counterparts.js';
import { optionalIsoTime } from '../../core/clock.js';
import { Refusal } from '../../core/errors.js';
import { withDeployedWait } from './deployed.js';
import { assignmentOf, evidenceOf, hasIdentity } from './evidence.js';
import { exceptionsOf, isOpenBackup } from './exceptions.js';
import type { Facts, Step } from './facts.js';
import { generationalIn } from './generations.js';
import type { Attestation, Job, Secret } from './job.js';
import { withLinkedLate } from './links.js';
import { addedName } from './obstacles.js';
import { newRun, startRecheck, startRun } from './run.js';
import { attested, awaitsPerson, erasureOf, hasRun, hasValidCertificate, isReplayingRetired, runOf } from './stage.js';

/** Resumes a job on another catalog. `secret` and `aliasSeal` include any aliases that the catalog adds. */
export type SwitchCatalog = {
  readonly type: 'switch-catalog';
  readonly to: Catalog;
  readonly secret: Secret;
  readonly aliasSeal: string | undefined;
  readonly allowEmpty?: boolean;
  readonly actor: string;
};

/** The ids under which another catalog names the same data. */
function counterparts(id: string, from: Catalog, to: Catalog): string[] {
  return (counterpartsOf(from, to).get(id) ?? []).map((target) => target.id);
}

/** A name that now stands for other data is dropped, since the job would erase there unasked. */
function carriedNames(kept: readonly string[], from: Catalog, to: Catalog): string[] {
  return [...new Set(kept.flatMap((id) => counterparts(id, from, to)))];
}

/** Dropping a resource from the catalog does not empty it, so the certificate names any that was last seen with data. */
function droppedResources(facts: Facts, { to, actor }: SwitchCatalog): Attestation[] {
  if (facts.job.stage.name === 'waiting') return [];
  return facts.catalog.targets
    .filter(({ id }) => counterparts(id, facts.catalog, to).length === 0)
    .filter((target) => {
      const status = evidenceOf(facts, target).lastFinding?.status;
      const corrected = to.targets.some(({ id }) => id === target.id);
      return status === 'present' || status === 'locked' || (status !== 'absent' && !corrected);
    })
    .map(({ id, identity, place }) => {
      const statement = `${place.location} was taken out of the catalog before it was seen empty.`;
      return { waives: 'removed', name: id, identity, statement, approvedBy: actor, at: facts.now };
    });
}

/** Lets each target find the evidence that the job gathered under another name or secret. */
function formerNames(facts: Facts, to: Catalog): Job['formerly'] {
  const formerly = to.targets.flatMap((target) => {
    const [old] = counterpartsOf(to, facts.catalog).get(target.id) ?? [];
    const assignment = old && assignmentOf(facts.tasks, old);
    if (!assignment) return [];
    const { task, evidence } = assignment;
    const id = Object.keys(task.results.evidence).find((key) => task.results.evidence[key] === evidence) as string;
    const isSame = id === target.id && hasIdentity(target, evidence.identity);
    return isSame ? [] : [{ target: target.id, id, round: evidence.round }];
  });
  return formerly.length > 0 ? formerly : undefined;
}

/** The targets that keep a name, but may now stand for other data. */
function redefinedIn({ job, catalog: from }: Facts, to: Catalog): string[] {
  const back = counterpartsOf(to, from);
  return to.targets
    .filter(({ id }) => {
      const [old] = back.get(id) ?? [];
      return old ? job.redefined?.includes(old.id) : from.targets.some((target) => target.id === id);
    })
    .map(({ id }) => id);
}

function namesSameData(from: Catalog, to: Catalog): boolean {
  return [...counterpartsOf(from, to).values(), ...counterpartsOf(to, from).values()].every(({ length }) => length > 0);
}

function uncheckedIn({ job, catalog: from }: Facts, to: Catalog): string[] {
  const isChecked = (id: string): boolean => counterparts(id, to, from).some((old) => !job.unchecked?.includes(old));
  return to.targets.map(({ id }) => id).filter((id) => !isChecked(id));
}

/** Dropping an exception, or a resource that it covers, does not remove the backups. */
function droppedBackups(facts: Facts, { to, actor }: SwitchCatalog): Attestation[] {
  if (!erasureOf(facts.job)) return [];
  const following = exceptionsOf({ ...facts, catalog: to });
  return exceptionsOf(facts)
    .filter(isOpenBackup)
    .filter(({ name, kind, covers }) => {
      // One with a new name may be the same exception, renamed.
      const still = following
        .filter((each) => each.kind === kind && (each.name === name || !facts.catalog.exceptions[each.name]))
        .flatMap((each) => each.covers);
      return covers.some((id) => ![id, ...counterparts(id, facts.catalog, to)].some((each) => still.includes(each)));
    })
    .map(({ name, until }) => {
      const what = `Backups that are kept until ${optionalIsoTime(until)} or later`;
      const statement = `${what} were wholly or partly taken out of the catalog before their end was seen.`;
      return { waives: 'removed', name, statement, approvedBy: actor, at: facts.now };
    });
}

/** The resources whose link the job may lack values of, since it is new or redefined and its source has been erased from. */
function linkedToErased(facts: Facts, to: Catalog): string[] {
  const { job, catalog: from } = facts;
  const isErased = ({ resource }: Link): boolean =>
    from.targets.some(
      (target) =>
        (target.id === resource || counterparts(target.id, from, to).includes(resource)) &&
        evidenceOf(facts, target).deleted > 0,
    );
  const late = to.linkUses.filter((use) => {
    const link = to.links.find(({ id }) => id === use.link) as Link;
    const former = sameLinkIn(from, to, link);
    const users = from.linkUses.filter((each) => each.link === former?.id).map(({ resource }) => resource);
    const isCollected = users.some((user) => !attested(job, 'resource', user) && !job.linkedLate?.includes(user));
    const isNew = !users.some((user) => counterparts(user, from, to).includes(use.resource));
    return isNew && !isCollected && isErased(link);
  });
  const renamed = (job.linkedLate ?? []).flatMap((resource) => counterparts(resource, from, to).slice(0, 1));
  return [...late.map(({ resource }) => resource), ...renamed];
}

function carriedOver(attestation: Attestation, from: Catalog, to: Catalog): Attestation[] {
  const { waives, name, added, identity } = attestation;
  // An attestation follows its data to a new name, and is dropped if its name now points at different data.
  if (waives === 'resource' || waives === 'proof') {
    return added
      ? []
      : counterparts(name, from, to)
          .slice(0, 1)
          .map((id) => ({ ...attestation, name: id }));
  }
  // Drop it too if the job will now erase that data. With another source, the same locator finds other data.
  const isBack = (target: Target): boolean =>
    hasIdentity(target, identity) && !from.targets.some((old) => hasIdentity(old, identity));
  return to.targets.some((target) => isBack(target) || name === addedName(target.id)) ? [] : [attestation];
}

export function switchCatalog(facts: Facts, command: SwitchCatalog): Step {
  const { job: before, catalog: from, now } = facts;
  const { to, secret, aliasSeal, allowEmpty } = command;
  const { stage } = before;
  if (stage.name === 'finished') throw new Refusal('conflict', 'not-stopped', 'The job has finished.');
  const redefined = redefinedIn(facts, to);
  if (
    stage.name === 'retired' &&
    !stage.replaying &&
    stage.kept.some((id) => redefined.includes(id) && counterparts(id, from, to).length === 0)
  ) {
    const message = 'The tenant was reopened, so the catalog must locate its retained data exactly as before.';
    throw new Refusal('conflict', 'retired', message);
  }
  // The wait that the job was accepted with is never cut short.
  const accepted = before.acceptedEraseAfter ?? before.eraseAfter;
  const moved: Job = {
    ...before,
    catalogVersion: to.version,
    limitedBy: undefined,
    formerly: formerNames(facts, to),
    beforeReplay: before.beforeReplay && {
      ...before.beforeReplay,
      kept: carriedNames(before.beforeReplay.kept, from, to),
    },
    eraseAfter: now < before.eraseAfter ? accepted : before.eraseAfter,
    acceptedEraseAfter: undefined,
    dueAt: now,
    aliasSeal,
    allowEmpty: allowEmpty ?? before.allowEmpty,
    linkedLate: withLinkedLate(before, to, linkedToErased(facts, to)),
    attestations: [
      ...before.attestations.flatMap((each) => carriedOver(each, from, to)),
      ...droppedResources(facts, command),
      ...droppedBackups(facts, command),
    ],
  };
  const job = withDeployedWait(moved, to, now);
  const details = { previousCatalogVersion: before.catalogVersion, allowEmpty };
  if (stage.name === 'waiting') {
    return { job: { ...job, stage: { ...stage, secret, stop: awaitsPerson(job) ? undefined : stage.stop } }, details };
  }

  const restarted = { ...job, cleanPasses: 0 };
  // New resources have not been surveyed. A certified tenant's are only inspected, since erasing them takes a replay.
  if (stage.name === 'closing') {
    return { job: startRun({ ...restarted, stage: { ...stage, secret } }, newRun('survey', now)), details };
  }
  const carried = carriedNames(stage.kept, from, to);
  const kept = [...new Set([...carried, ...(isReplayingRetired(job) ? generationalIn(to) : [])])];
  const certified = {
    ...restarted,
    stage: { ...stage, secret, kept },
    redefined: redefined.length > 0 ? redefined : undefined,
    unchecked: job.unchecked && uncheckedIn(facts, to).filter((id) => !kept.includes(id)),
  };
  // If no data is named differently, a re-check will do, and the certificate keeps its dates.
  const stands = hasValidCertificate(before) && (runOf(before)?.recheck ?? !hasRun(before)) && namesSameData(from, to);
  if (stands) return { job: { ...startRecheck(certified, now), cleanPasses: before.cleanPasses }, details };
  return { job: startRun(certified, newRun('verify', now)), details };
}
