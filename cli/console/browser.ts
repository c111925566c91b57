import type { PageDocument, PageNode, PageWindow } from './dom.js';

/** What is remembered of one entry in the browser's history. The history itself holds only a number. */
interface Visit {
  /** It may be a tenant's id, so it is kept in memory alone, and is lost on reload. */
  readonly search: string;
  scrollY: number;
  /** By id, whether each part that folds is open. */
  readonly open: Map<string, boolean>;
}

/** Runs in the browser, from its own source text, so it can use nothing else of this program. */
function runPage(window: PageWindow): void {
  const REFRESH_MS = 4000;
  const SLOW_MS = 4000;
  const { document, location, history, localStorage } = window;
  const visits = new Map<number, Visit>();
  let loading = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  let shown: { readonly visit: Visit; readonly at: string; readonly isWhole: boolean } | undefined;

  function currentVisit(search = ''): Visit {
    const known = visits.get(history.state ?? 0);
    if (known) return known;
    const [key, visit] = [Math.random(), { search, scrollY: 0, open: new Map() }];
    history.replaceState(key, '');
    visits.set(key, visit);
    return visit;
  }

  /** Changes only what differs, so that a refresh keeps the selection and every scroll position. */
  function patch(old: PageNode, fresh: PageNode): void {
    if (!old.cloneNode().isEqualNode(fresh.cloneNode())) {
      old.replaceWith(fresh);
      return;
    }
    const [before, after] = [[...old.childNodes], [...fresh.childNodes]];
    for (const [position, child] of before.entries()) {
      const counterpart = after[position];
      if (counterpart) patch(child, counterpart);
      else child.remove();
    }
    if (after.length > before.length) old.append(...after.slice(before.length));
  }

  function show(page: PageDocument, visit: Visit, isWhole: boolean): void {
    if (shown?.isWhole) {
      shown.visit.scrollY = window.scrollY;
      for (const { id, open } of document.querySelectorAll('details')) shown.visit.open.set(id, open);
    }
    for (const part of page.querySelectorAll('details')) part.open = visit.open.get(part.id) ?? part.open;
    const focused = document.activeElement?.id ?? '';
    patch(document.getElementById('view'), page.getElementById('view'));
    const heading = document.getElementById('heading');
    document.title = `${heading.textContent} · Closeout`;
    const moved = shown !== undefined && shown.visit !== visit;
    if (moved || shown?.isWhole === false) window.scrollTo(0, visit.scrollY);
    (document.getElementById(focused) ?? (moved ? heading : undefined))?.focus({ preventScroll: true });
    shown = { visit, isWhole, at: `${new Date().toISOString().slice(11, 19)} UTC` };
    document.getElementById('status').textContent = `Updated ${shown.at}`;
  }

  function warn(trouble: string): void {
    const alert = document.getElementById('trouble');
    const text = trouble && shown ? `${trouble} This page is stale: it is from ${shown.at}.` : trouble;
    // A screen reader announces every write.
    if (alert.textContent !== text) alert.textContent = text;
    document.body.className = trouble ? 'stale' : '';
  }

  async function exchangeTicket(): Promise<void> {
    const ticket = new URLSearchParams(location.hash.slice(1)).get('ticket');
    if (!ticket) return;
    history.replaceState(null, '', '/');
    const reply = await fetch('/token', { method: 'POST', headers: { authorization: `Bearer ${ticket}` } });
    if (reply.ok) localStorage.setItem('token', await reply.text());
  }

  async function load(signal: AbortSignal): Promise<void> {
    await exchangeTicket();
    const visit = currentVisit();
    const request = { headers: { authorization: `Bearer ${localStorage.getItem('token')}` }, signal };
    const reply = await (visit.search
      ? fetch('/search', { ...request, method: 'POST', body: visit.search })
      : fetch(`/view?${location.hash.slice(1)}`, request));
    const body = await reply.text();
    if (!reply.headers.get('content-type')?.startsWith('text/html')) return warn(body);
    const isWhole = reply.status !== 503;
    if (!isWhole && shown?.visit === visit && shown.isWhole) return warn('The API is down or busy. Trying again.');
    show(new window.DOMParser().parseFromString(body, 'text/html'), visit, isWhole);
    warn('');
  }

  async function refresh(): Promise<void> {
    clearTimeout(timer);
    loading.abort();
    loading = new AbortController();
    const { signal } = loading;
    timer = setTimeout(() => warn('The API is slow to answer. Still waiting.'), SLOW_MS);
    try {
      await load(signal);
    } catch {
      if (signal.aborted) return;
      warn('The console has stopped. Run closeout console again.');
    }
    clearTimeout(timer);
    // Each refresh is a few signed requests, which a tab that nobody looks at should not make.
    if (!document.hidden) timer = setTimeout(refresh, REFRESH_MS);
  }

  const box = document.getElementById('text');
  document.getElementById('search').addEventListener('submit', (event) => {
    event.preventDefault();
    history.pushState(null, '', '#view=search');
    currentVisit(box.value.trim());
    refresh();
  });
  // A browser would restore the position before the view has arrived.
  history.scrollRestoration = 'manual';
  window.addEventListener('popstate', () => {
    box.value = currentVisit().search;
    refresh();
  });
  window.addEventListener('visibilitychange', () => document.hidden || refresh());
  refresh();
}

export const SCRIPT: string = `(${runPage})(window);\n`;
