// How a job stands, in the same words wherever it is shown.
import { html } from 'hono/html';
import type { DeadlineState } from '../../lib/deletion/model/due-by.js';
import type { JobSummary } from '../../lib/deletion/queries/view.js';
import { hasEnded } from '../jobs/render.js';
import { isProvenGone, qualifiersOf } from '../jobs/standing.js';
import { linkTo } from './location.js';
import { badge, type Cell, type Markup, type Tone, table, time, toneOf, withNote } from './parts.js';

const DEADLINES: Readonly<Record<DeadlineState, readonly [label: string, tone: Tone] | undefined>> = {
  'on-track': ['not yet due', 'plain'],
  'at-risk': ['at risk', 'warn'],
  missed: ['late', 'bad'],
  met: ['on time', 'good'],
  withdrawn: ['no longer proven', 'bad'],
  cancelled: undefined,
};

export function stateBadges(job: JobSummary): Markup {
  const tone = job.state === 'VERIFIED' && !isProvenGone(job) ? 'plain' : toneOf(job.state);
  const qualifiers = qualifiersOf(job).map(({ text, isTrouble }) => badge(text, isTrouble ? 'bad' : 'plain'));
  return html`<span class="badges">${badge(job.state, tone)}${qualifiers}</span>`;
}

export function dueBy({ dueBy, deadline }: JobSummary): Markup | undefined {
  const standing = deadline && DEADLINES[deadline];
  return standing && html`${time(dueBy)} ${badge(...standing)}`;
}

export function jobTable(jobs: readonly JobSummary[], more: Record<string, (job: JobSummary) => Cell> = {}): Markup {
  return table('Jobs', jobs, {
    Job: ({ deletionJobId: id }) =>
      html`<a id="job-${id}" href="${linkTo({ view: 'job', id })}"><code>${id}</code></a>`,
    State: (job) => {
      const why = [job.reason ?? job.errorClass, job.resource].filter(Boolean).join(': ');
      return withNote(stateBadges(job), hasEnded(job) ? undefined : why || job.phase);
    },
    ...more,
    Reference: (job) => job.reference,
    Received: (job) => time(job.receivedAt),
    'Due by': dueBy,
  });
}
