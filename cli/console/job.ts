import { html } from 'hono/html';
import { PHASES } from '../../lib/deletion/model/job.js';
import type { JobView, ResourceView } from '../../lib/deletion/queries/view.js';
import { type AuditLink, chainProblem } from '../../lib/evidence/audit.js';
import { fetchCertificate, fetchChain } from '../evidence/fetch.js';
import { verdictOf } from '../evidence/render.js';
import {
  anonymises,
  counted,
  doneLabel,
  findingLabel,
  formatCount,
  stateLabel,
  totalOf,
  whatStays,
  whatStaysNotes,
} from '../jobs/counts.js';
import { withDirectWaits } from '../jobs/names.js';
import { nextSteps } from '../jobs/next-steps.js';
import { findingFacts, stopSummary } from '../jobs/obstacles.js';
import { hasEnded } from '../jobs/render.js';
import type { Span } from '../output.js';
import { type CommandFormatter, commandFormatterFor } from '../shell.js';
import { graph, isDone, mostUrgentFirst } from './graph.js';
import {
  badge,
  facts,
  type Markup,
  renderOrError,
  section,
  table,
  text,
  time,
  type ViewContext,
  withNote,
} from './parts.js';

const NAMES_IN_A_CELL = 8;

function names(all: readonly string[]): Markup {
  const more = all.length - NAMES_IN_A_CELL;
  const shown = all.slice(0, NAMES_IN_A_CELL).join(', ');
  return more > 0 ? html`<span title="${all.join(', ')}">${text(shown)} and ${more} more</span>` : text(shown);
}

const command = (line: string): Markup => html`<pre>${text(line)}</pre>`;

function summary(job: JobView): Markup {
  const reached = job.state === 'VERIFIED' ? PHASES.length : PHASES.indexOf(job.phase);
  const phases = PHASES.map((phase, position) => {
    const now = position === reached && !hasEnded(job);
    return html`<li class="${position < reached ? 'good' : 'plain'}" aria-current="${now && 'step'}">${phase}</li>`;
  });
  return html`<div class="standing">${badge(job.state)}<ol aria-label="Phases">${phases}</ol></div>${facts({
    Reference: job.reference,
    Accepted: time(job.acceptedAt),
    'Erase after': job.state === 'ACCEPTED' ? time(job.eraseAfter) : undefined,
    Verified: time(job.verifiedAt),
    'Next re-check': time(job.nextRecheckAt),
    'Tenant reopened': time(job.retiredAt),
    'Records kept until': time(job.recordsKeptUntil),
    Generation: String(job.generation),
    Catalog: html`<span title="${job.catalogVersion}">${text(job.catalogVersion.slice(0, 12))}</span>`,
  })}`;
}

function nextStepsSection(job: JobView, formatCommand: CommandFormatter): Markup | undefined {
  const steps = nextSteps(job, formatCommand).flat() as Span[];
  if (!job.reason && !job.nextRetryAt && steps.length === 0) return undefined;
  const { why, nextAction } = stopSummary(job);
  const headline =
    why ?? (job.nextRetryAt ? 'A store has failed. The job tries again by itself.' : 'An exception is overdue.');
  const obstacles = table('Obstacles', job.obstacles, {
    Obstacle: (obstacle) => withNote(obstacle.name, obstacle.reason),
    Resource: (obstacle) => withNote(obstacle.resource, obstacle.owner),
    Detail: (obstacle) =>
      html`${text(obstacle.detail)}${findingFacts(obstacle).map((fact) => withNote('', fact.join(': ')))}`,
  });
  return html`<section class="notice ${job.reason ? 'bad' : 'warn'}" aria-label="What to do"><h2>${text(headline)}</h2>
${nextAction && html`<p>${text(nextAction)}</p>`}
${facts({ Resource: job.resource, Owner: job.owner, Error: job.errorClass, 'Next try': time(job.nextRetryAt) })}
${job.obstacles.length > 0 && obstacles}
${steps.map((step) => (typeof step === 'string' ? command(step.trim()) : html`<small>${text(step.text)}</small>`))}</section>`;
}

function resourceSections(job: JobView): Markup {
  const resources = withDirectWaits(job.resources);
  const done = resources.filter(isDone).length;
  const deleted = totalOf(resources, 'deleted');
  const progress = html`<p><label><progress max="${resources.length}" value="${done}"></progress>
${done} of ${counted(resources.length, 'resource')} ${doneLabel(resources)}, ${counted(deleted, 'item')} deleted</label></p>
${whatStaysNotes(resources).map((note) => html`<p>${note}</p>`)}`;
  const evidence = table('Evidence', mostUrgentFirst(resources), {
    Resource: ({ name, location }) => withNote(name, location),
    State: (resource) => badge(stateLabel(resource)),
    Owner: (resource) => resource.owner,
    'Waits for': (resource) => names(resource.waitsFor),
    Deleted: ({ deleted, alreadyAbsent }) =>
      withNote(formatCount(deleted), alreadyAbsent > 0 ? `${formatCount(alreadyAbsent)} gone already` : undefined),
    ...(resources.some(whatStays) && { Stays: whatStays }),
    [resources.some(anonymises) ? 'Done' : 'Erased']: ({ evidence }: ResourceView) => time(evidence.erasedAt),
    'Last check': (resource) => withNote(findingLabel(resource), time(resource.evidence.lastCheckedAt)),
  });
  return html`${section('Order of erasure', html`${progress}${graph(resources)}`)}${section('Evidence', evidence)}`;
}

function exceptionTable({ exceptions }: JobView): Markup {
  if (exceptions.length === 0) return html`<p>There are none.</p>`;
  return table('Exceptions', exceptions, {
    Exception: (exception) => withNote(exception.name, exception.kind),
    State: (exception) => badge(exception.state),
    Until: (exception) => time(exception.until),
    Covers: (exception) => names(exception.covers),
    Because: ({ because, approvedBy }) => withNote(because, approvedBy && `approved by ${approvedBy}`),
  });
}

async function certificateOf({ api }: ViewContext, job: JobView): Promise<Markup> {
  if (!job.certificate) return html`<p>None has been issued.</p>`;
  if (job.certificate === 'withdrawn') return html`<p class="notice bad"><strong>It has been withdrawn.</strong></p>`;
  return renderOrError('the certificate', 'grantRead', async () => {
    const { certificate, keyId } = await fetchCertificate(api, job.deletionJobId);
    return html`<p>${verdictOf(certificate)}</p>${facts({
      Issued: time(certificate.issuedAt),
      Serial: String(certificate.serial),
      Signature: `good, by the deployment's key ${keyId}`,
    })}${command(commandFormatterFor(api)('certificate', job.deletionJobId))}`;
  });
}

function about(record: AuditLink): string {
  const fields = ['phase', 'resource', 'name', 'reason', 'errorClass', 'deleted', 'serial'];
  return fields.flatMap((field) => (record[field] === undefined ? [] : `${field} ${record[field]}`)).join(', ');
}

function timeline({ api, signal }: ViewContext, id: string): Promise<Markup> {
  return renderOrError('the timeline', 'grantAudit', async () => {
    const records = await fetchChain((next) => api.get(`/v1/deletions/${id}/audit`, { next }, signal));
    const problem = records.length === 0 ? 'Record 1 is missing.' : chainProblem(records);
    const verdict = problem
      ? html`<p class="notice bad"><strong>The audit chain is broken. ${text(problem)}</strong></p>`
      : html`<p>${counted(records.length, 'audit record')}, newest first. Each one's hash follows from the one before.</p>`;
    return html`${verdict}${table('Timeline', records.toReversed(), {
      '#': (record) => `${record.sequence}`,
      At: (record) => time(`${record.at}`),
      Action: (record) => `${record.action}`,
      Result: (record) => `${record.result}`,
      About: about,
      Actor: (record) => `${record.actor}`,
    })}`;
  });
}

export function jobPage(context: ViewContext, id: string): Promise<Markup> {
  return renderOrError('the job', 'grantRead', async () => {
    const job = await context.api.get(`/v1/deletions/${id}`, {}, context.signal);
    const [certificate, records] = await Promise.all([certificateOf(context, job), timeline(context, id)]);
    // What comes and goes has a box of its own, so that a refresh finds all the rest where it was.
    return html`${summary(job)}<div>${nextStepsSection(job, commandFormatterFor(context.api))}</div>${resourceSections(job)}
${section('Exceptions', exceptionTable(job))}${section('Certificate', certificate)}${section('Timeline', records)}`;
  });
}
