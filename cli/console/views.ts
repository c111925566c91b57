import { html } from 'hono/html';
import { pauseStop } from '../../lib/deletion/model/stops.js';
import { counted } from '../jobs/counts.js';
import { LIST_CANCELLABLE, liftStep } from '../jobs/steps.js';
import { stepList } from './commands.js';
import { jobPage } from './job.js';
import { jobList, leaseList, payoutList } from './lists.js';
import { linkTo, type ViewLocation } from './location.js';
import { type Markup, renderOrError, text, time, type ViewContext } from './parts.js';
import { searchPage } from './search.js';

const TABS = [
  ['jobs', 'Jobs'],
  ['leases', 'Leases'],
  ['payouts', 'Payouts'],
] as const;

/** Served without the token, so it says nothing of the deployment. */
export function shell(): Markup {
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Closeout</title><link rel="stylesheet" href="/console.css"><script src="/console.js" defer></script></head>
<body><header><strong>Closeout</strong><form id="search" role="search" autocomplete="off">
<input id="text" type="search" required aria-label="Tenant, reference or job" placeholder="Tenant id, reference or job id" autocomplete="off" autocapitalize="none" spellcheck="false">
<button>Find</button></form><small id="status"></small></header>
<p id="trouble" class="notice bad" role="alert"></p><noscript>The console needs JavaScript.</noscript>
<div id="view"></div></body></html>`;
}

/** A job's page has commands of its own, which fit that job. */
function pauseBanner(context: ViewContext, withCommands: boolean): Promise<Markup> {
  return renderOrError(context, 'the global pause', 'grantRead', async () => {
    const { cause, since, startsLeft } = await context.api.get('/v1/pause', {}, context.signal);
    if (!cause)
      return html`<small>The global pause is off, with ${counted(startsLeft, 'start')} left this hour.</small>`;
    const steps = withCommands ? [LIST_CANCELLABLE, liftStep(cause === 'too-many-starts')] : [];
    return html`<div class="notice bad"><strong>The global pause has been on since ${time(since)}.</strong>
<p>${pauseStop(cause).detail}</p>${stepList(context, steps)}</div>`;
  });
}

function contentOf(
  context: ViewContext,
  location: ViewLocation | undefined,
  searched: string | undefined,
): readonly [heading: string, content: Markup | Promise<Markup>] {
  switch (location?.view) {
    case 'jobs':
      return ['Jobs', jobList(context, location)];
    case 'job':
      return [`Job ${location.id}`, jobPage(context, location.id)];
    case 'search':
      return ['Search', searchPage(context, searched)];
    case 'leases':
      return ['Leases', leaseList(context)];
    case 'payouts':
      return ['Payouts', payoutList(context, location)];
    default:
      return ['Not found', html`<p>The console has no page at this address.</p>`];
  }
}

export async function renderView(
  context: ViewContext,
  location: ViewLocation | undefined,
  searched?: string,
): Promise<Markup> {
  const [heading, pending] = contentOf(context, location, searched);
  const [pause, content] = await Promise.all([pauseBanner(context, location?.view === 'jobs'), pending]);
  const tabs = TABS.map(
    ([view, name]) =>
      html`<a id="${view}" href="${linkTo({ view })}" aria-current="${String(view === location?.view)}">${name}</a>`,
  );
  return html`<div id="view"><nav class="tabs" aria-label="Views">${tabs}<small>${text(context.api.base.href)} · times are UTC</small></nav>
<main class="${location?.view}"><div>${pause}</div><h1 id="heading" tabindex="-1">${heading}</h1>${content}</main></div>`;
}
