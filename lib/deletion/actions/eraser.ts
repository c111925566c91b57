import type { Target } from '../../catalog/catalog.js';
import type { TimeBudget } from '../../core/runtime.js';
import { BRAKE_KEY, pauseCause, readBrake } from '../../pause/brake.js';
import { ifWithheld } from '../../stores/shared/permit.js';
import type { Cursor, Division, Erased, ErasePage } from '../../stores/store.js';
import { type Evidence, type Results, withEvidence } from '../../tasks/evidence.js';
import { Pacer } from '../../tasks/pacing.js';
import { withErased } from '../../tasks/parts.js';
import type { Work } from '../../tasks/runner.js';
import { type TaskPointer, taskKey } from '../../tasks/task.js';
import { TURN_MS } from '../../tasks/timings.js';
import { RunReader } from '../../tasks/values/reader.js';
import { readTenant, tenantKey } from '../../tenants/records.js';
import { anyHeld } from '../aliases.js';
import { ITEMS_ERASED } from '../metrics.js';
import { obeysDeployed } from '../model/deployed.js';
import { withFinished } from '../model/division.js';
import { linkedStores, linksTaskId, NO_LINKS } from '../model/links.js';
import { isHeldInAnyCase } from '../other-spellings.js';
import type { OpenEraser } from '../ports.js';
import { jobKey, readJob, readTask } from '../records.js';
import { Divider } from './divider.js';
import { ErasePermit } from './erase-permit.js';
import { JobValues } from './links/values.js';
import { listedFor } from './scans/listing.js';
import { type SignInDeps, startDisabling, startEnabling } from './sign-in.js';
import { type Assigned, loadLinks, runTask, targetsIn, wants } from './worker.js';

export interface EraserDeps extends SignInDeps {
  readonly openEraser: OpenEraser;
}

/**
 * Reads afresh whether the claim, the job's round and the tenant's closure all still stand, with no hold or pause.
 * A task that uses links also stops once a later refresh has been queued.
 */
async function mayErase(
  deps: EraserDeps,
  { claim, aliasRefs, catalog }: Assigned,
  usesLinks: boolean,
): Promise<boolean> {
  const { id, ref, generation, stage } = claim.owner;
  const tableId = await deps.tableId();
  const linksKey = usesLinks ? [taskKey(id, linksTaskId(undefined))] : [];
  const items = await deps.table.getMany([
    jobKey(id),
    claim.task,
    tenantKey(ref),
    BRAKE_KEY,
    ...linksKey,
    ...aliasRefs.map(tenantKey),
  ]);
  const [job, task, tenant] = [readJob(items[0]), readTask(items[1]), readTenant(ref, items[2])];
  // A retired job is given only targets whose locators name its own generation.
  const closing = (tenant.activeJobId === id && tenant.generation === generation) || stage.name === 'retired';
  const held =
    tenant.holds.length > 0 ||
    anyHeld(aliasRefs, items.slice(items.length - aliasRefs.length)) ||
    (await isHeldInAnyCase(deps.table, job ?? claim.owner, [catalog, await deps.currentCatalog()]));
  const halted = held || pauseCause(readBrake(items[3]), tableId) !== undefined;
  // safeguard: newer-refresh
  const superseded = usesLinks && readTask(items[4])?.refresh !== claim.task.refresh;
  return closing && !halted && !superseded && wants(job, task) && claim.holds(task);
}

async function startErasing(deps: EraserDeps, assigned: Assigned): Promise<Work> {
  const { clock, metrics } = deps;
  const { claim, catalog, pages } = assigned;
  const targets = targetsIn(assigned);
  const [first] = targets as [Target];
  const usesLinks = linkedStores(catalog).has(first.store);
  const links = (usesLinks && (await loadLinks(deps, assigned))) || NO_LINKS;
  const permit = new ErasePermit(clock, () => mayErase(deps, assigned, usesLinks));
  const request = assigned.request(targets, new JobValues(catalog, new RunReader(pages), () => links));
  const listed = listedFor(deps, assigned, claim.task.results.evidence[first.id]?.listing);
  const eraser = deps.openEraser({ ...request, listed, permit: () => permit.require() });
  const pacer = new Pacer(deps, claim, targets);
  const divider = new Divider(deps, claim.task, eraser);
  const startedAt = clock.monotonic();
  let erasedInAll = 0;
  /** Nothing that this claim has sent can have erased anything. */
  let isHarmless = true;
  /** It has settled by the time that it is awaited. If it failed, the page before it has still been recorded. */
  let readAhead: Promise<ErasePage | Division> | undefined;

  /** The next page, unless the rest is worth giving to several workers. */
  async function following(
    cursor: Cursor | undefined,
    lowOnTime: boolean,
    signal: AbortSignal,
    ahead?: ErasePage | Division,
  ): Promise<ErasePage | Division> {
    if (ahead && ('parts' in ahead || ahead.next === undefined)) return ahead;
    const division = cursor === undefined ? undefined : await divider.divide(cursor, signal);
    return division ?? ahead ?? eraser.list(cursor, pacer.nextLimit(lowOnTime), signal);
  }

  async function erase(page: ErasePage, before: Results, signal: AbortSignal): Promise<Results> {
    const { size, resources = [first.resource] } = page;
    const wasHarmless = isHarmless;
    isHarmless = false;
    const erased = await page.erase(signal).catch(ifWithheld<Erased>({ deleted: 0, alreadyAbsent: 0 }));
    const handled = erased.deleted + erased.alreadyAbsent;
    isHarmless = wasHarmless && handled === 0 && erased.released === undefined && !erased.inDoubt;
    // safeguard: resend-doubt
    if (erased.inDoubt) claim.mayLandLate = true;
    erasedInAll += erased.deleted;
    return resources.reduce((results, resource, position) => {
      // Only a store with no replicas has several targets, so their ids are their resources' names.
      const id = targets.length > 1 ? resource : first.id;
      const evidence = results.evidence[id] as Evidence;
      const { unlisted = 0 } = evidence;
      return withEvidence(results, id, {
        ...withErased(evidence, {
          ...erased,
          deleted: resources.length > 1 ? (erased.deletedIn?.[resource] ?? 0) : erased.deleted,
          alreadyAbsent: position === 0 ? erased.alreadyAbsent : 0,
        }),
        unlisted: Math.max(0, unlisted - (permit.isRefused ? handled : size)) || undefined,
      });
    }, before);
  }

  /** Comes before the check, so that a cancel or a hold which the check misses sees the mark. */
  async function mark(): Promise<boolean> {
    const { erasedIn, round, dueAt } = claim.task;
    return erasedIn === round || claim.save({ erasedIn: round, erasingUntil: dueAt });
  }

  async function mayStartPage(): Promise<boolean> {
    await permit.renew();
    await permit.require().catch(ifWithheld(undefined));
    return !permit.isRefused;
  }

  function isTurnOver(): boolean {
    const isOneOfMany = claim.task.partOf !== undefined || pacer.isContended;
    return isOneOfMany && clock.monotonic() - startedAt >= TURN_MS;
  }

  function finish(results: Results): Results {
    // An attempt that did not end cleanly may have erased items without counting them.
    const uncounted = claim.unclaimed.mayEraseUntil !== undefined && { unlisted: undefined };
    return withFinished(
      results,
      targets.map(({ id }) => id),
      { erasedAt: clock.now(), ...uncounted },
    );
  }

  return {
    async page({ cursor, results }, signal, lowOnTime) {
      const page = await following(cursor, lowOnTime, signal, await readAhead);
      readAhead = undefined;
      if ('parts' in page) return { cursor: page.rest, results, parts: page.parts };
      const { size, resources = [first.resource] } = page;
      let after = results;
      if (size > 0) {
        const items = resources.map((resource) => [resource, page.sizeIn?.[resource] ?? size] as const);
        divider.record(size, pacer.rateOf(resources), await pacer.waitForTurn(items, signal));
        const deployed = { job: claim.owner, catalog, current: await deps.currentCatalog(), now: clock.now() };
        if (!obeysDeployed(deployed)) return undefined;
        if (!(await mark())) return undefined;
        // safeguard: check-before-erase
        if (!(await mayStartPage())) return undefined;
        const erasing = erase(page, results, signal);
        if (page.nextIsIndependent && page.next !== undefined && !lowOnTime && !isTurnOver()) {
          readAhead = following(page.next, false, signal);
        }
        await Promise.allSettled([erasing, readAhead]);
        after = await erasing;
        if (permit.isRefused) return { cursor, results: after, halted: true };
      }
      if (page.next === undefined) return { cursor: undefined, results: finish(after) };
      // A page that has been listed ahead is erased first, or the next turn would list it again.
      const yields = !readAhead && isTurnOver();
      return { cursor: page.next, results: after, ...(yields && { yields }) };
    },
    async close() {
      metrics.record(ITEMS_ERASED, erasedInAll, { Kind: first.config.kind });
      const { erasedIn } = claim.unclaimed;
      // A mark that led to nothing must not keep the job from being cancelled.
      const unmarking = isHarmless && claim.task.erasedIn !== erasedIn && claim.save({ erasedIn });
      await Promise.all([eraser.close(), unmarking]);
    },
  };
}

export function runEraser(deps: EraserDeps, pointer: TaskPointer, budget: TimeBudget): Promise<void> {
  const start = (assigned: Assigned): Promise<Work> => {
    const { action } = assigned.claim.task;
    if (action === 'disable') return startDisabling(deps, assigned);
    return action === 'enable' ? startEnabling(deps, assigned) : startErasing(deps, assigned);
  };
  return runTask(deps, { queues: ['primary', 'derived'], start }, pointer, budget);
}
