import { html } from 'hono/html';
import type { LeaseReply } from '../../lib/api/routes/leases.js';
import { JOB_STATES } from '../../lib/deletion/model/job.js';
import type { JobSummary } from '../../lib/deletion/queries/view.js';
import { RECONCILIATION_LEASE } from '../../lib/settlement/reconciliation/records.js';
import { PAYOUT_STATES } from '../../lib/settlement/records.js';
import { ApiError } from '../api-client.js';
import { resumeLeaseStep } from '../jobs/ledger-wait.js';
import { money } from '../jobs/money.js';
import { stepList } from './commands.js';
import { type ListLocation, linkTo } from './location.js';
import { badge, type Markup, renderOrError, table, time, type ViewContext, withNote } from './parts.js';
import { jobTable } from './standing.js';

function filter(location: ListLocation, states: readonly ListLocation['state'][]): Markup {
  const links = [undefined, ...states].map((state) => {
    const href = linkTo({ view: location.view, state } as ListLocation);
    return html`<a id="state-${state}" href="${href}" aria-current="${String(state === location.state)}">${state ?? 'All'}</a>`;
  });
  return html`<nav class="filter" aria-label="State">${links}</nav>`;
}

function pager(location: ListLocation, next: string | undefined): Markup {
  const first = location.next && html`<a href="${linkTo({ ...location, next: undefined })}">First page</a>`;
  const onward = next && html`<a id="next" href="${linkTo({ ...location, next })}">Next page</a>`;
  return html`<nav aria-label="Pages">${first}${onward}</nav>`;
}

/** Such a job is RUNNING, so nothing in its row says that it waits. */
async function pausedLeaseNotice(context: ViewContext, jobs: readonly JobSummary[]): Promise<Markup | undefined> {
  if (!jobs.some(({ state, phase }) => state === 'RUNNING' && phase === 'settle')) return undefined;
  const paused = (await readLeases(context)).filter(
    ({ name, state }) => state === 'paused' && name !== RECONCILIATION_LEASE,
  );
  if (paused.length === 0) return undefined;
  return html`<div class="notice warn"><strong>Settlement is paused, so jobs wait in the settle phase.</strong>
${stepList(
  context,
  paused.map(({ name }) => resumeLeaseStep(name)),
)}</div>`;
}

export async function jobList(context: ViewContext, location: ListLocation & { view: 'jobs' }): Promise<Markup> {
  const { api, signal } = context;
  const list = await renderOrError(context, 'the jobs', 'grantRead', async () => {
    const { deletions, next } = await api.get('/v1/deletions', { state: location.state, next: location.next }, signal);
    const none = html`<p>${location.state ? `No job is ${location.state}.` : 'There are no jobs.'}</p>`;
    return html`<div>${await pausedLeaseNotice(context, deletions)}</div>${deletions.length > 0 ? jobTable(deletions) : none}${pager(location, next)}`;
  });
  return html`${filter(location, JOB_STATES)}${list}`;
}

export async function payoutList(context: ViewContext, location: ListLocation & { view: 'payouts' }): Promise<Markup> {
  const { api, signal } = context;
  return renderOrError(context, 'the payouts', 'grantPayouts', async () => {
    const { payouts, next } = await api.get('/v1/payouts', { state: location.state, next: location.next }, signal);
    const rows = table('Payouts', payouts, {
      Payout: (payout) => html`<code>${payout.payoutId}</code>`,
      State: ({ state, stuck, afterClosure }) =>
        withNote(html`${badge(state)} ${stuck && badge('stuck')}`, afterClosure && 'after closure, so not booked'),
      Amount: (payout) => html`<strong class="amount">${money(payout)}</strong>`,
      Tenant: ({ tenantId, generation }) => withNote(tenantId, generation > 1 ? `generation ${generation}` : undefined),
      Account: (payout) => payout.account,
      Created: (payout) => time(payout.createdAt),
    });
    const none = html`<p>${next ? 'None on this page.' : 'No payouts were found.'}</p>`;
    return html`${filter(location, PAYOUT_STATES)}${payouts.length > 0 ? rows : none}${pager(location, next)}`;
  });
}

/** Settlement has one lease, or one for each shard, numbered from 0. */
async function readLeases({ api, signal }: ViewContext): Promise<LeaseReply[]> {
  const leases: LeaseReply[] = [];
  async function found(name: string): Promise<boolean> {
    try {
      leases.push(await api.get(`/v1/leases/${name}`, {}, signal));
      return true;
    } catch (error) {
      if (error instanceof ApiError && error.problem?.code === 'no-such-lease') return false;
      throw error;
    }
  }
  if ((await found(RECONCILIATION_LEASE)) && !(await found('settlement'))) {
    for (let shard = 0; await found(`settlement-${shard}`); ) shard++;
  }
  return leases;
}

export function leaseList(context: ViewContext): Promise<Markup> {
  return renderOrError(context, 'the leases', 'grantRead', async () => {
    const leases = await readLeases(context);
    if (leases.length === 0) return html`<p>Settlement is off, so there are no leases.</p>`;
    return table('Leases', leases, {
      Lease: (lease) => lease.name,
      State: (lease) => badge(lease.state),
      Term: (lease) => String(lease.term),
      Holder: (lease) => lease.holder,
      Renewed: (lease) => time(lease.renewedAt),
      'Last success': (lease) => time(lease.lastSuccessAt) ?? 'never',
    });
  });
}
