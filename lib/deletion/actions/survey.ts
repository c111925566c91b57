import { deflateSync, inflateSync } from 'node:zlib';
import type { Catalog } from '../../catalog/catalog.js';
import { withDeadline } from '../../core/deadline.js';
import { inParallel } from '../../core/in-parallel.js';
import type { TenantIdFormat } from '../../core/tenant-id.js';
import type { Subject } from '../../stores/shared/template.js';
import { bufferedPages, type PageStore, sealedPages } from '../../tasks/values/pages.js';
import { runsOf } from '../model/links.js';
import type { KeyedDeps } from '../ports.js';
import type { InspectionDeps } from './inspection.js';
import type { LinkDeps } from './links/task.js';
import { SurveyRun, type SurveyState, stateOfTarget } from './survey/run.js';
import { type SurveySummary, summaryOf } from './survey/summary.js';

export type SurveyDeps = InspectionDeps & LinkDeps & Pick<KeyedDeps, 'table' | 'vault'>;

/** Where an unfinished survey's state is. It is never overwritten, so a call may be repeated. */
export type Checkpoint = { readonly id: string; readonly pages: number };

/** One plan, across its calls. Only the caller keeps it, so nobody can read the plan's pages once the caller has gone. */
export type Session = {
  readonly id: string;
  readonly wrappedKey: string;
  readonly catalogVersion: string;
  readonly startedAt: number;
  /** When the pages of linked values expire. */
  readonly endsAt: number;
  readonly checkpoint?: Checkpoint;
};

/** What the API asks of the verifier. Without a subject, the stores are checked for no tenant in particular. */
export type SurveyRequest = {
  readonly survey: { readonly subject?: Subject; readonly session: Session; readonly checkpointEndsAt: number };
};

export type Survey = SurveySummary & {
  /** Only while they are being collected: how many there are so far. */
  readonly linkedValues?: number;
  /** Absent once nothing is left to do. */
  readonly checkpoint?: Checkpoint;
};

/** These leave time to save and answer within API Gateway's 30 seconds, cold starts included. */
const LAST_START_MS = 17_000;
const CUT_OFF_MS = 20_000;
/** A plan that ends in one call with fewer linked values than this stores nothing. */
const BUFFERED_CHARACTERS = 500_000;
const CHECKPOINT_PAGE_CHARACTERS = 100_000;
const PAGES_IN_FLIGHT = 8;

/** Names a plan's key and its pages. No job's id has a colon. */
export function planOwner(id: string): string {
  return `plan:${id}`;
}

function placeholderSubject({ policy, aliases }: Catalog, id: string): Subject {
  const ids: Record<TenantIdFormat, string> = { text: id, uuid: id, integer: '0' };
  return {
    tenantId: ids[policy.tenantIds],
    generation: 1,
    aliases: Object.fromEntries(aliases.map((name) => [name, id])),
  };
}

const numbersBelow = (length: number): number[] => Array.from({ length }, (_, number) => number);

async function save(store: PageStore, id: string, state: SurveyState): Promise<Checkpoint> {
  const text = deflateSync(JSON.stringify(state)).toString('base64');
  const size = CHECKPOINT_PAGE_CHARACTERS;
  const pages = Math.ceil(text.length / size);
  await inParallel(numbersBelow(pages), PAGES_IN_FLIGHT, (page) =>
    store.put(id, page, [text.slice(page * size, (page + 1) * size)]),
  );
  return { id, pages };
}

async function load(store: PageStore, { id, pages }: Checkpoint, signal: AbortSignal): Promise<SurveyState> {
  const parts = await inParallel(numbersBelow(pages), PAGES_IN_FLIGHT, (page) => store.get(id, page, signal));
  return JSON.parse(inflateSync(Buffer.from(parts.join(''), 'base64')).toString()) as SurveyState;
}

function linkedValuesIn({ links }: SurveyState): number | undefined {
  if (!links) return 0;
  if (!('stage' in links)) return undefined;
  const { spills = [], merge } = links.sorting ?? {};
  return [...runsOf(links.state), ...spills, ...(merge?.inputs ?? [])].reduce((sum, { count }) => sum + count, 0);
}

/** Takes a survey as far as one call allows, and says what a job's would find so far. It changes no store. */
export async function surveyNow(deps: SurveyDeps, { survey }: SurveyRequest): Promise<Survey> {
  const { subject, session, checkpointEndsAt } = survey;
  const { clock } = deps;
  const lastStartAt = clock.monotonic() + LAST_START_MS;
  return withDeadline(clock, CUT_OFF_MS, async (signal) => {
    const owner = planOwner(session.id);
    const [catalog, cipher] = await Promise.all([
      deps.catalogs.load(session.catalogVersion),
      deps.vault.openKey(owner, session.wrappedKey),
    ]);
    const checkpoints = sealedPages(deps, owner, cipher, checkpointEndsAt);
    const pages = bufferedPages(sealedPages(deps, owner, cipher, session.endsAt), BUFFERED_CHARACTERS);
    const state = session.checkpoint
      ? await load(checkpoints, session.checkpoint, signal)
      : { targets: {}, setbacks: {} };
    const forTenant = subject !== undefined;
    const context = { deps, catalog, forTenant, pages, lastStartAt, signal };
    await new SurveyRun({ ...context, subject: subject ?? placeholderSubject(catalog, session.id) }, state).advance();

    const summary = summaryOf(state, catalog, forTenant, clock.now());
    if (catalog.targets.every((target) => stateOfTarget(state, target).end)) return summary;
    const [checkpoint] = await Promise.all([save(checkpoints, deps.random.id(), state), pages.flush()]);
    return { ...summary, checkpoint, linkedValues: linkedValuesIn(state) };
  });
}
