// The text that was searched for may be a tenant's id, so no markup repeats it.
import { html } from 'hono/html';
import type { TenantView } from '../../lib/deletion/commands/tenants.js';
import type { SearchResult } from '../../lib/deletion/queries/search.js';
import type { JobSummary } from '../../lib/deletion/queries/view.js';
import { counted } from '../jobs/counts.js';
import { isProvenGone } from '../jobs/standing.js';
import { type Markup, notice, renderOrError, section, type Tone, table, time, type ViewContext } from './parts.js';
import { jobTable } from './standing.js';

type Answer = readonly [tone: Tone, headline: string, detail: string];

const MATCHED = { id: "the job's id", reference: 'reference', tenant: "the tenant's id", alias: 'an alias' };
const MAX_LENGTH = 200;
const HINT = "Type a tenant's id, a reference or a job's id in the box above.";

const day = (iso = ''): string => iso.slice(0, 10);

function whileClosed(job: JobSummary | undefined): Answer {
  if (!job) return ['good', 'This tenant has been deleted.', "Its job's records have since expired."];
  if (isProvenGone(job)) {
    const detail = `That was verified on ${day(job.verifiedAt)}. Its job lists anything that is kept, and until when.`;
    return ['good', 'This tenant has been deleted.', detail];
  }
  if (job.abandonedAt) return ['bad', 'This tenant is partly deleted.', 'Its job was abandoned. It is still frozen.'];
  if (job.certificate === 'withdrawn') {
    return ['bad', 'This tenant was deleted, but its data may be back.', 'Its certificate has been withdrawn.'];
  }
  const where =
    job.state === 'ACCEPTED'
      ? `nothing is erased before ${day(job.eraseAfter)}`
      : `its job is ${job.state}${job.reason ? ` (${job.reason})` : ''}`;
  return [job.reason ? 'warn' : 'busy', 'This tenant has not been deleted yet.', `It is frozen, and ${where}.`];
}

function whileOpen({ generation, aliasOfJobIds }: TenantView, own: readonly JobSummary[]): Answer {
  if (own.some((job) => job.abandonedAt && job.generation === generation)) {
    return ['bad', 'This tenant is partly deleted.', 'Its job was abandoned, and the tenant is open again.'];
  }
  if (generation > 1) {
    const earlier = own.find((job) => job.generation === generation - 1 && job.retiredAt);
    const headline = `This id was deleted, and then reopened. It is open, in generation ${generation}.`;
    return earlier?.certificate === 'withdrawn'
      ? ['bad', headline, 'The earlier certificate has been withdrawn, because data came back.']
      : ['warn', headline, 'What has been written since it was reopened has not been deleted.'];
  }
  if (own.length > 0) return ['plain', 'This tenant has not been deleted.', 'Its job was cancelled, and it is open.'];
  return aliasOfJobIds.length > 0
    ? ['plain', "This id is an alias in another tenant's job.", 'That job says what became of its data.']
    : ['plain', 'This tenant has not been deleted.', 'It is open, and has no job.'];
}

function answerOf({ tenant, jobs, seenInLowerCase }: SearchResult): Answer | undefined {
  if (tenant?.seen) {
    const own = jobs.filter(({ match }) => match === 'tenant').map(({ job }) => job);
    if (tenant.status === 'open') return whileOpen(tenant, own);
    return whileClosed(own.find(({ deletionJobId }) => deletionJobId === tenant.deletionJobId));
  }
  if (jobs.length > 0) return undefined;
  const advice = seenInLowerCase
    ? 'It does know this id in lower case, which is another tenant. If you meant that one, search for it.'
    : 'Check the spelling, letter case included. Only a whole id or reference matches.';
  return [
    'warn',
    'Closeout has never seen this.',
    `No job, hold or ledger has it as an id or a reference, so nothing was deleted under it.\n${advice}`,
  ];
}

function holdTable({ holds }: TenantView): Markup {
  return section(
    `It has ${counted(holds.length, 'hold')}, so nothing is erased`,
    table('Holds', holds, {
      Hold: (hold) => hold.holdId,
      Since: (hold) => time(hold.since),
      'Placed by': (hold) => hold.placedBy,
    }),
  );
}

export async function searchPage(context: ViewContext, text: string | undefined): Promise<Markup> {
  if (!text) return html`<p>${HINT} A search is not kept when the page is reloaded.</p>`;
  if ([...text].length > MAX_LENGTH || /\p{C}/u.test(text)) {
    return notice(
      'warn',
      'That is no id or reference.',
      `Each is up to ${MAX_LENGTH} printable characters. It may have been pasted with an invisible one.`,
    );
  }
  return renderOrError(context, 'the search', 'grantRead', async () => {
    const result = await context.api.post('/v1/search', { text }, context.signal);
    const { tenant, jobs, more } = result;
    const answer = answerOf(result);
    const matched = new Map(jobs.map(({ job, match }) => [job, MATCHED[match]]));
    return html`${answer && notice(...answer)}
${jobs.length > 0 && jobTable([...matched.keys()], { 'Found by': (job) => matched.get(job) })}
${more && html`<p>Older jobs have this reference too. To list them all, use closeout status --reference.</p>`}
${tenant && tenant.holds.length > 0 && holdTable(tenant)}`;
  });
}
