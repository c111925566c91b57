import type { TenantNames, TenantRef } from '../core/ports.js';
import { headKey } from '../settlement/head.js';
import type { Subject } from '../stores/shared/template.js';
import { readRecord } from '../table/records.js';
import type { Item, Key, Table } from '../table/table.js';
import { type AliasClaim, claimKey, isShortNumber } from '../tenants/alias-claims.js';
import { isProtected, type Protection } from '../tenants/protection.js';
import { hasHadJob, readTenant } from '../tenants/records.js';
import { spellingsOf } from '../tenants/spellings.js';
import type { Job } from './model/job.js';
import { abandonmentOf, isExpired, keptBy, retiredAtOf } from './model/stage.js';
import { jobKey, readJob } from './records.js';

interface AliasDeps {
  readonly table: Table;
  readonly names: TenantNames;
}

/** Each sign that an alias is someone else's. `allowAliasReuse` overrides those that may have an innocent cause. */
export const ALIAS_CONFLICTS = {
  protected: { overridable: false, message: 'is the id of a tenant in protectedTenants' },
  held: { overridable: false, message: 'is the id of a tenant that is under a hold' },
  claimed: { overridable: false, message: "is an alias in another tenant's job" },
  erased: { overridable: true, message: "was erased as an alias in another tenant's job" },
  tenant: { overridable: true, message: 'is the id of another tenant, which has a ledger or has had a job' },
  'once-held': { overridable: true, message: 'is the id of another tenant, which has been under a hold' },
} as const;

export type AliasConflict = keyof typeof ALIAS_CONFLICTS;

/** What Closeout knows of one alias. */
export interface AliasStatus {
  readonly name: string;
  /** The reference that a tenant with this id has. */
  readonly ref: TenantRef;
  readonly key: Key;
  readonly claim: AliasClaim | undefined;
  /** The job of another tenant whose claim stands. */
  readonly rival: Job | undefined;
  /** The strongest first. */
  readonly conflicts: readonly AliasConflict[];
}

/** Whose the aliases are meant to be. */
export type AliasOwner = Pick<Job, 'ref' | 'allowAliasReuse'>;

/** A claim ends with its job's records, and once nothing can make that job erase again. */
function keepsClaims(job: Job | undefined): job is Job {
  if (!job || isExpired(job)) return false;
  // An abandoned job's worker may still be erasing by its aliases.
  if (abandonmentOf(job)?.frozen) return true;
  return job.stage.name !== 'finished' || (job.stage.outcome === 'verified' && retiredAtOf(job) === undefined);
}

async function statusOf(
  { table, names }: AliasDeps,
  policy: Protection,
  owner: AliasOwner,
  [name, value]: readonly [string, string],
): Promise<AliasStatus> {
  const spellings = await spellingsOf({ table, names }, policy, value);
  const refs = spellings.map((each) => each.ref);
  const items = await table.getMany([...refs.map((each) => claimKey(name, value, each)), ...refs.map(headKey)]);
  const claims = items.slice(0, refs.length).map((item) => readRecord<AliasClaim>(item, 1));
  const claimants = await Promise.all(
    claims.map(async (each) =>
      each && each.tenantRef !== owner.ref ? readJob(await table.get(jobKey(each.jobId))) : undefined,
    ),
  );
  const rivals = claimants.filter(keepsClaims);
  const erasing = rivals.find((job) => keptBy(job) === undefined);
  const tenants = spellings.map(({ tenant }) => tenant);
  const isOther = !refs.includes(owner.ref);
  // The catalog's proof keeps an alias and an id out of each other's locators, so a number may well be both.
  const isTelling = isOther && !isShortNumber(value);
  const found: Record<AliasConflict, boolean> = {
    protected: isOther && (await isProtected(names, policy, value)),
    held: isOther && tenants.some(({ holds }) => holds.length > 0),
    claimed: erasing !== undefined,
    erased: rivals.length > 0,
    tenant: isTelling && (items.slice(refs.length).some(Boolean) || tenants.some(hasHadJob)),
    'once-held': isTelling && tenants.some(({ version }) => version > 0),
  };
  const [{ ref }] = spellings;
  const [key, claim, rival] = [claimKey(name, value, ref), claims[0], erasing ?? rivals[0]];
  const conflicts = (Object.keys(found) as AliasConflict[]).filter(
    (each) => found[each] && !(owner.allowAliasReuse && ALIAS_CONFLICTS[each].overridable),
  );
  // safeguard: alias-owner
  return { name, ref, key, claim, rival, conflicts };
}

export function aliasStatuses(
  deps: AliasDeps,
  policy: Protection,
  owner: AliasOwner,
  aliases: Subject['aliases'],
): Promise<AliasStatus[]> {
  return Promise.all(Object.entries(aliases).map((alias) => statusOf(deps, policy, owner, alias)));
}

/** The references of the other tenants whose holds stop the job. */
export function aliasRefsOf(owner: AliasOwner, statuses: readonly AliasStatus[]): TenantRef[] {
  return [...new Set(statuses.map(({ ref }) => ref))].filter((ref) => ref !== owner.ref);
}

/** Whether any of these tenants is under a hold, given their records in the same order. */
export function anyHeld(refs: readonly TenantRef[], records: readonly (Item | undefined)[]): boolean {
  // safeguard: alias-hold
  return refs.some((ref, position) => readTenant(ref, records[position]).holds.length > 0);
}
