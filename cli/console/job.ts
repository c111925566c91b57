import { html } from 'hono/html';
import { PHASES } from '../../lib/deletion/model/job.js';
import type { JobView, ObstacleView } from '../../lib/deletion/queries/view.js';
import { counted } from '../jobs/counts.js';
import { ledgerWaits } from '../jobs/ledger-wait.js';
import { someNames } from '../jobs/names.js';
import { nextSteps } from '../jobs/next-steps.js';
import { findingFacts, stopSummary } from '../jobs/obstacles.js';
import { paceOf } from '../jobs/rates.js';
import { hasEnded, scanWaits } from '../jobs/render.js';
import { stepList } from './commands.js';
import { dataMap } from './data-map.js';
import { evidenceParts } from './evidence.js';
import { graph } from './graph.js';
import {
  badge,
  disclosure,
  facts,
  folded,
  type Markup,
  notice,
  renderOrError,
  section,
  table,
  text,
  time,
  type ViewContext,
  withNote,
} from './parts.js';
import { dueBy, stateBadges } from './standing.js';

const OBSTACLES_SHOWN = 5;
/** The graph of a larger job starts folded. */
const SMALL_GRAPH = 30;

function phaseStrip(job: JobView): Markup | undefined {
  if (job.state === 'CANCELLED') return undefined;
  const reached = job.state === 'VERIFIED' ? PHASES.length : PHASES.indexOf(job.phase);
  // Green would say that the work still stands.
  const passed = job.certificate === 'withdrawn' && !job.replayedAt ? 'plain' : 'good';
  const phases = PHASES.map((phase, position) => {
    const now = position === reached && !hasEnded(job);
    return html`<li class="${position < reached ? passed : 'plain'}" aria-current="${now && 'step'}">${phase}</li>`;
  });
  return html`<ol aria-label="Phases">${phases}</ol>`;
}

function summary(job: JobView): Markup {
  return html`<div class="standing">${stateBadges(job)}${phaseStrip(job)}</div>${facts({
    Reference: job.reference,
    Received: time(job.receivedAt),
    Accepted: job.acceptedAt === job.receivedAt ? undefined : time(job.acceptedAt),
    'Due by': dueBy(job),
    'Erase after': job.state === 'ACCEPTED' ? time(job.eraseAfter) : undefined,
    [job.certificate === 'withdrawn' ? 'Was verified' : 'Verified']: time(job.verifiedAt),
    'Next re-check': time(job.nextRecheckAt),
    'Tenant reopened': time(job.retiredAt),
    'Records kept until': time(job.recordsKeptUntil),
    Generation: String(job.generation),
    Catalog: html`<span title="${job.catalogVersion}">${text(job.catalogVersion.slice(0, 12))}</span>`,
  })}`;
}

/** For a job that has ended, and whose end is not the usual one. */
function outcome({ state, abandoned, certificate, retiredAt }: JobView): Markup | undefined {
  if (abandoned) {
    const detail = `Approved by ${abandoned.approvedBy}: ${abandoned.statement}`;
    return notice('bad', 'The job was abandoned after it had erased part of the data.', detail);
  }
  if (state === 'CANCELLED') return notice('plain', 'The job was cancelled.', 'It erased nothing.');
  if (state !== 'VERIFIED' || certificate !== 'withdrawn') return undefined;
  const headline = `The certificate has been withdrawn${retiredAt ? ', and the tenant reopened' : ''}.`;
  return notice('bad', headline, "Nothing proves that the data under this tenant's id is gone.");
}

function obstacleTable(obstacles: readonly ObstacleView[]): Markup {
  return table('Obstacles', obstacles, {
    Obstacle: (obstacle) => withNote(obstacle.name, obstacle.reason),
    Resource: (obstacle) => withNote(obstacle.resource, obstacle.owner),
    Detail: (obstacle) =>
      html`${text(obstacle.detail)}${findingFacts(obstacle).map((fact) => withNote('', fact.join(': ')))}`,
  });
}

function headlineOf(job: JobView): string {
  if (job.nextRetryAt) return 'A store has failed. The job tries again by itself.';
  return job.abandoned ? 'The tenant is still frozen.' : 'An exception is overdue.';
}

function whatToDo(context: ViewContext, job: JobView): Markup | undefined {
  const steps = nextSteps(job);
  if (!job.reason && !job.nextRetryAt && steps.length === 0) return undefined;
  const { why, nextAction } = stopSummary(job);
  const waits = ledgerWaits(job);
  // The ledger's own sentences say more than the stop's, unless the job has stopped for something else.
  const isLedgers = waits.length > 0 && [undefined, 'debt', 'approval', 'payout'].includes(job.reason);
  const [headline = headlineOf(job), ...more] = isLedgers ? waits : [why, ...waits];
  // The data map counts those that have no name to show.
  const obstacles = job.obstacles.filter(({ sealed, uncatalogued }) => !(sealed && uncatalogued));
  return html`<section class="notice ${job.reason ? 'bad' : 'warn'}" aria-label="What to do"><h2>${text(headline)}</h2>
${[...more, nextAction].map((sentence) => sentence && html`<p>${text(sentence)}</p>`)}
${facts({ Reason: job.reason === 'debt' && isLedgers ? why : undefined, Resource: job.resource, Owner: job.owner, Error: job.errorClass, 'Next try': time(job.nextRetryAt) })}
${obstacles.length > 0 && folded('obstacles', obstacles, OBSTACLES_SHOWN, 'obstacle', obstacleTable)}
${stepList(context, steps)}</section>`;
}

function workUnderWay(job: JobView): Markup | undefined {
  const { progress } = job;
  const waits = scanWaits(job).map((line) => html`<p>${text(line)}</p>`);
  if (progress.length + waits.length === 0) return undefined;
  const lines = progress.map((each) => {
    const bar = each.total !== undefined && html`<progress max="${each.total}" value="${each.done}"></progress>`;
    return html`<p>${bar}<strong>${text(someNames(each.resources, 40))}</strong>: ${text(paceOf(each))}</p>`;
  });
  return section('Under way', html`${lines}${waits}`);
}

function exceptionTable({ exceptions }: JobView): Markup {
  if (exceptions.length === 0) return html`<p>There are none.</p>`;
  return table('Exceptions', exceptions, {
    Exception: (exception) => withNote(exception.name, exception.kind),
    State: (exception) => badge(exception.state),
    Until: (exception) => time(exception.until),
    Covers: ({ covers }) =>
      covers.length > 0 ? html`<span title="${covers.join(', ')}">${text(someNames(covers, 60))}</span>` : undefined,
    Because: ({ because, approvedBy }) => withNote(because, approvedBy && `approved by ${approvedBy}`),
  });
}

function orderSection(job: JobView): Markup | undefined {
  const steps = Math.max(...job.resources.map(({ step }) => step));
  if (job.state === 'CANCELLED') return undefined;
  const caption = `${counted(job.resources.length, 'resource')} in ${counted(steps, 'step')}`;
  return section(
    'Order of erasure',
    disclosure('order', caption, graph(job), steps > 1 && job.resources.length <= SMALL_GRAPH),
  );
}

export function jobPage(context: ViewContext, id: string): Promise<Markup> {
  return renderOrError(context, 'the job', 'grantRead', async () => {
    const job = await context.api.get(`/v1/deletions/${id}`, {}, context.signal);
    const { alert, certificate, timeline } = await evidenceParts(context, job);
    // What comes and goes has a box of its own, so that a refresh finds all the rest where it was.
    return html`${summary(job)}<div>${alert}${outcome(job)}${whatToDo(context, job)}${workUnderWay(job)}</div>
${section('Data map', dataMap(job))}<div>${orderSection(job)}</div>${section('Exceptions', exceptionTable(job))}
${section('Certificate', certificate)}${section('Timeline', timeline)}`;
  });
}
