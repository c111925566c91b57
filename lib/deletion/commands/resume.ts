import type { Catalog } from '../../catalog/catalog.js';
import { refuseFields } from '../../core/errors.js';
import { actorWithout } from '../../tenants/mentions.js';
import { idsOfJob } from '../known-ids.js';
import type { Job } from '../model/job.js';
import type { SwitchCatalog } from '../model/switch-catalog.js';
import { checkOnlyJob } from '../other-spellings.js';
import type { JobRecords } from '../records.js';
import { aliasSeal, checkSameAliases, openSubject } from '../secret.js';
import { claimOwnAliases } from './claim-aliases.js';
import { type JobRequest, type RequestDeps, runCommand } from './command.js';
import { checkRequest } from './request.js';

export interface ResumeRequest {
  readonly useCurrentCatalog?: boolean;
  readonly allowEmpty?: boolean;
  readonly allowAliasReuse?: boolean;
  /** The aliases that the current catalog uses and the job lacks. */
  readonly aliases?: Readonly<Record<string, string>>;
}

/** Seals the job's ids again with the added aliases, after checking them against the catalog. */
async function sealFor(
  deps: RequestDeps,
  job: Job,
  catalog: Catalog,
  added: ResumeRequest['aliases'] = {},
): Promise<Pick<SwitchCatalog, 'secret' | 'aliasSeal'>> {
  const { subject, cipher, secret } = await openSubject(deps.vault, job);
  const known = Object.entries(added).filter(([name]) => Object.hasOwn(subject.aliases, name));
  await checkSameAliases(deps.vault, job, Object.fromEntries(known));
  const aliases = { ...added, ...subject.aliases };
  await checkRequest(deps.names, { tenantId: subject.tenantId, aliases }, catalog);
  await checkOnlyJob(deps, catalog, subject.tenantId);
  return {
    secret: { ...secret, subject: cipher.seal({ ...subject, aliases }) },
    aliasSeal: await aliasSeal(deps.names, job.id, aliases),
  };
}

export function resume(
  deps: RequestDeps,
  request: JobRequest,
  { useCurrentCatalog, aliases, allowEmpty, allowAliasReuse }: ResumeRequest,
): Promise<JobRecords> {
  if (aliases && !useCurrentCatalog) {
    throw refuseFields('invalid', 'invalid-request', [
      { field: 'aliases', message: 'can be given only with useCurrentCatalog' },
    ]);
  }
  return runCommand(deps, request, {
    action: 'resume',
    async prepare({ job }) {
      const to = useCurrentCatalog ? await deps.currentCatalog() : undefined;
      const isLimited = job.limitedBy !== undefined || job.acceptedEraseAfter !== undefined;
      if (to && (to.version !== job.catalogVersion || isLimited) && job.stage.name !== 'finished') {
        const sealed = await sealFor(deps, job, to, aliases);
        const ids = [...(await idsOfJob(deps.vault, job)), ...Object.values(aliases ?? {})];
        return { type: 'switch-catalog', to, ...sealed, allowEmpty, actor: actorWithout(request.actor, ids) };
      }
      await checkSameAliases(deps.vault, job, aliases ?? {});
      return { type: 'resume', allowEmpty };
    },
    async claim(job) {
      const folds = useCurrentCatalog && (await deps.currentCatalog()).policy.foldsIds;
      return aliases || allowAliasReuse || folds ? claimOwnAliases(deps, job, allowAliasReuse) : { job, writes: [] };
    },
  });
}
