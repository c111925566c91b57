import { idProblem } from '../../core/tenant-id.js';
import type { RequestDeps } from '../commands/command.js';
import { type TenantView, tenantStatus } from '../commands/tenants.js';
import { isExpired } from '../model/stage.js';
import { jobKey, readJob } from '../records.js';
import { findJobs } from './find.js';
import { type JobSummary, summaryOf } from './view.js';

/** What the text is to a job: its id, its reference, its tenant's id, or an alias that it was given. */
export const MATCHES = ['id', 'reference', 'tenant', 'alias'] as const;
type Match = (typeof MATCHES)[number];

export interface SearchResult {
  /** Absent if the text is not in the catalog's format for ids. */
  readonly tenant?: TenantView;
  /** The text was never seen as an id, but its lower-case spelling was. That is another tenant. */
  readonly seenInLowerCase?: true;
  readonly jobs: readonly { readonly match: Match; readonly job: JobSummary }[];
  /** More jobs have the reference than are listed. */
  readonly more?: true;
}

const MAX_BY_REFERENCE = 50;
/** Keeps the read of a tenant's jobs to one request. */
const MAX_BY_ID = 50;

/** Tries the text as each kind of name. It may be a tenant's id, so it is neither logged nor returned. */
export async function search(deps: RequestDeps, text: string): Promise<SearchResult> {
  const current = await deps.currentCatalog();
  const lowerCase = text.toLowerCase();
  const tenantNamed = (id: string): Promise<TenantView> | undefined =>
    idProblem(id, current.policy.tenantIds) ? undefined : tenantStatus(deps, id);
  const [tenant, byReference] = await Promise.all([
    tenantNamed(text),
    findJobs(deps, { reference: text, limit: MAX_BY_REFERENCE }),
  ]);
  const twin = tenant?.seen || lowerCase === text ? undefined : await tenantNamed(lowerCase);

  const matches = new Map<string, Match>();
  const add = (match: Match, ids: readonly (string | undefined)[] = []): void => {
    for (const id of ids) if (id && !matches.has(id) && matches.size < MAX_BY_ID) matches.set(id, match);
  };
  add('id', idProblem(lowerCase, 'uuid') ? [] : [lowerCase]);
  add('tenant', [tenant?.deletionJobId, ...(tenant?.earlierJobIds.toReversed() ?? [])]);
  add('alias', tenant?.aliasOfJobIds);
  const items = matches.size > 0 ? await deps.table.getMany([...matches.keys()].map(jobKey)) : [];
  const jobs = [
    ...items.flatMap((item) => readJob(item) ?? []),
    ...byReference.jobs.filter(({ id }) => !matches.has(id)),
  ];
  return {
    tenant,
    seenInLowerCase: twin?.seen || undefined,
    jobs: jobs
      .filter((job) => !isExpired(job))
      .map((job) => ({ match: matches.get(job.id) ?? 'reference', job: summaryOf(job, current, deps.clock.now()) })),
    more: byReference.next === undefined ? undefined : true,
  };
}
