import { optionalIsoTime } from '../../core/clock.js';
import { Refusal, refuseFields } from '../../core/errors.js';
import { type Attempt, optimistically } from '../../table/optimistic.js';
import { replace } from '../../table/records.js';
import type { FailedCondition } from '../../table/table.js';
import { actorWithout } from '../../tenants/mentions.js';
import { FIRST_GENERATION, readTenant, type TenantRecord, tenantKey } from '../../tenants/records.js';
import {
  exclusiveWrites,
  leading,
  listSpellings,
  lowerCaseRefsOf,
  type Spelling,
  spellingsOf,
} from '../../tenants/spellings.js';
import { idsIn } from '../known-ids.js';
import { newJob } from '../model/accept.js';
import { checkNotAbandoned } from '../model/cancel.js';
import { changeJob } from '../model/change.js';
import { isExpired } from '../model/stage.js';
import { checkSpelling } from '../other-spellings.js';
import { type JobRecords, loadJob } from '../records.js';
import { aliasSeal, checkSameAliases, sealSubject } from '../secret.js';
import { claimAliases } from './claim-aliases.js';
import type { RequestDeps } from './command.js';
import { nudge } from './nudge.js';
import { readReceivedAt } from './received-at.js';
import { checkRequest, type DeletionRequest } from './request.js';

function checkGeneration({ generation = FIRST_GENERATION }: DeletionRequest, tenant: TenantRecord): void {
  if (generation === tenant.generation) return;
  const message = `this tenant is in generation ${tenant.generation}, and a request to close it must say so`;
  throw refuseFields('conflict', 'wrong-generation', [{ field: 'generation', message }]);
}

async function existing({ table }: RequestDeps, jobId: string): Promise<JobRecords> {
  const records = await loadJob(table, jobId);
  if (records) checkNotAbandoned(records.job);
  if (records && !isExpired(records.job)) return records;
  throw new Refusal('gone', 'job-expired', `The tenant was erased by job ${jobId}, whose audit retention has ended.`);
}

type Submitted = JobRecords & { readonly created: boolean };

/** Checks a request, and returns the attempt that stores its job and freezes its tenant, for `optimistically`. */
export async function prepareSubmit(
  deps: RequestDeps,
  request: DeletionRequest,
  actor: string,
): Promise<(failed: readonly FailedCondition[]) => Promise<Attempt<Submitted>>> {
  const catalog = await deps.currentCatalog();
  await checkRequest(deps.names, request, catalog);
  const {
    tenantId,
    generation = FIRST_GENERATION,
    aliases = {},
    reference,
    allowEmpty = false,
    allowAliasReuse,
  } = request;
  const receivedAt =
    request.receivedAt === undefined ? undefined : readReceivedAt(request.receivedAt, deps.clock.now());
  const id = deps.random.id();
  const ids = idsIn({ tenantId, aliases });
  const [ref, secret, seal, lowerCaseRefs] = await Promise.all([
    deps.names.refOf(tenantId),
    sealSubject(deps.vault, id, { tenantId, generation, aliases }),
    aliasSeal(deps.names, id, aliases),
    lowerCaseRefsOf(deps.names, ids),
    listSpellings(deps, catalog.policy, ids),
  ]);

  let attempts = 0;
  async function spellingsAfter(failed: readonly FailedCondition[]): Promise<[Spelling, ...Spelling[]]> {
    // Most tenants have no record, so the first write is made on that condition. If it fails, it brings the record.
    // With aliases the record is read first, so that a repeated request gets its job back and no refusal.
    const assumesNone = attempts++ === 0 && generation === FIRST_GENERATION && seal === undefined;
    const brought = failed.find(
      ({ current }) => current?.pk === tenantKey(ref).pk && current.sk === tenantKey(ref).sk,
    )?.current;
    if (!catalog.policy.foldsIds && (assumesNone || brought)) return [{ ref, tenant: readTenant(ref, brought) }];
    return spellingsOf(deps, catalog.policy, tenantId);
  }

  return async (failed) => {
    const exclusive = await exclusiveWrites(deps, catalog.policy, tenantId);
    const spellings = await spellingsAfter(failed);
    const { tenant } = leading(spellings);
    // safeguard: generation-check
    checkGeneration(request, tenant);
    if (tenant.activeJobId) {
      const records = await existing(deps, tenant.activeJobId);
      const created = records.job.id === id;
      if (!created) await checkSameAliases(deps.vault, records.job, aliases);
      return { writes: [], result: { ...records, created } };
    }

    await checkSpelling(deps, catalog, tenantId, spellings);

    const now = deps.clock.now();
    // safeguard: job-generation
    const submission = { id, ref, generation, reference, allowEmpty, secret, aliasSeal: seal, lowerCaseRefs };
    const abandoned = spellings.find((each) => each.tenant.abandonedIn === generation)?.tenant;
    const accepted = { ...newJob({ ...submission, receivedAt }, catalog, now, abandoned ?? tenant), allowAliasReuse };
    const claimed = await claimAliases(deps, accepted, aliases);
    const dates = { receivedAt: optionalIsoTime(accepted.receivedAt), dueBy: optionalIsoTime(accepted.dueBy) };
    const { writes, job } = changeJob(undefined, claimed.job, now, {
      actor: actorWithout(actor, ids),
      action: 'submit',
      details: { reference, ...dates, allowEmpty, ...claimed.details },
    });
    return {
      writes: [replace({ ...tenant, activeJobId: id }).write, ...writes, ...claimed.writes, ...exclusive],
      result: { job, tasks: new Map(), created: true },
    };
  };
}

/** Stores a job and freezes its tenant in one transaction. A tenant that has a job already gets that one back. */
export async function submit(deps: RequestDeps, request: DeletionRequest, actor: string): Promise<Submitted> {
  const submitted = await optimistically(deps, await prepareSubmit(deps, request, actor));
  if (submitted.created) await nudge(deps, submitted.job.id);
  return submitted;
}
