import { html } from 'hono/html';
import { EvidenceError } from '../../lib/evidence/verify.js';
import { type ApiClient, ApiError } from '../api-client.js';
import { CliError } from '../errors.js';
import { counted } from '../jobs/counts.js';
import { printable } from '../output.js';

/** The `html` tag escapes whatever is put into it. */
export type Markup = ReturnType<typeof html>;
export type Cell = Markup | string | undefined;

export interface ViewContext {
  readonly api: ApiClient;
  /** Aborts when the browser no longer waits. */
  readonly signal: AbortSignal;
  /** Some part could not be read for now, so a page that the browser already shows is the better one. */
  metOutage?: true;
}

export type Tone = 'plain' | 'good' | 'busy' | 'warn' | 'bad';

const TONES: Readonly<Record<Exclude<Tone, 'plain'>, readonly string[]>> = {
  good: ['VERIFIED', 'verified', 'erased', 'anonymised', 'absent', 'paid', 'closed'],
  busy: ['ACCEPTED', 'RUNNING', 'erasing', 'anonymising'],
  warn: [
    'WAITING_RETRY',
    'retrying',
    'excepted',
    'retained',
    'open',
    'locked',
    'unknown',
    'stuck',
    'awaiting-approval',
    'revoked',
    'paused',
  ],
  bad: [
    'BLOCKED',
    'FAILED',
    'stopped',
    'present',
    'holds data',
    'unaccounted for',
    'overdue',
    'unverifiable',
    'failed',
    'returned',
  ],
};

export function toneOf(state: string): Tone {
  return (Object.keys(TONES) as (keyof typeof TONES)[]).find((tone) => TONES[tone].includes(state)) ?? 'plain';
}

/** Isolated, so that right-to-left text cannot reorder what stands beside it. */
export function text(value: string): Markup {
  return html`<bdi>${printable(value)}</bdi>`;
}

const content = (cell: Cell): Cell => (typeof cell === 'string' ? text(cell) : cell);

export function badge(state: string, tone: Tone = toneOf(state)): Markup {
  return html`<span class="badge ${tone}">${text(state)}</span>`;
}

export function time(iso: string | undefined): Markup | undefined {
  return iso === undefined ? undefined : html`<time>${text(iso.replace('T', ' ').replace(/(\.\d+)?Z$/, ''))}</time>`;
}

export function withNote(main: Cell, note: Cell): Markup {
  return html`${content(main)}${note && html`<small>${content(note)}</small>`}`;
}

/** A fact without a value is left out. */
export function facts(all: Readonly<Record<string, Cell>>): Markup {
  const given = Object.entries(all).filter(([, value]) => value);
  return html`<dl>${given.map(([name, value]) => html`<div><dt>${name}</dt><dd>${content(value)}</dd></div>`)}</dl>`;
}

/** It takes the focus, so that the arrow keys can scroll it. */
export function scrolling(label: string, inside: Markup): Markup {
  return html`<div class="scrolling" role="group" aria-label="${label}" tabindex="0">${inside}</div>`;
}

/** It leaves out a column that is empty in every row. On a phone each row becomes a card, with its cells labelled. */
export function table<Row>(label: string, rows: readonly Row[], columns: Record<string, (row: Row) => Cell>): Markup {
  const used = Object.entries(columns)
    .map(([heading, cell]) => ({ heading, cells: rows.map(cell) }))
    .filter(({ cells }) => cells.some(Boolean));
  const headings = used.map(({ heading }) => html`<th scope="col">${heading}</th>`);
  const body = rows.map(
    (_, row) =>
      html`<tr>${used.map(({ heading, cells }) => html`<td data-label="${heading}">${content(cells[row] || undefined)}</td>`)}</tr>`,
  );
  return scrolling(label, html`<table><thead><tr>${headings}</tr></thead><tbody>${body}</tbody></table>`);
}

/** By `id` the page remembers whether the reader has opened it. */
export function disclosure(id: string, summary: Cell, inside: Markup, isOpen = false): Markup {
  const name = encodeURIComponent(id);
  return html`<details id="${name}" ${isOpen && 'open'}><summary id="${name}-summary">${content(summary)}</summary>${inside}</details>`;
}

/** The first few items, and the rest behind one line. */
export function folded<Item>(
  id: string,
  items: readonly Item[],
  shown: number,
  noun: string,
  render: (some: readonly Item[]) => Markup,
): Markup {
  if (items.length <= shown + 1) return render(items);
  const rest = items.slice(shown);
  return html`${render(items.slice(0, shown))}${disclosure(id, counted(rest.length, `more ${noun}`), render(rest))}`;
}

export function section(heading: string, inside: Markup): Markup {
  return html`<section aria-label="${heading}"><h2>${heading}</h2>${inside}</section>`;
}

export function notice(tone: Tone, headline: string, detail: string): Markup {
  const lines = detail.split('\n').map((line) => html`<span>${text(line)}</span>`);
  return html`<p class="notice ${tone}"><strong>${text(headline)}</strong>${lines}</p>`;
}

/** A part that cannot be read says why in its place, so that it is never taken for an empty one. */
export async function renderOrError(
  context: ViewContext,
  what: string,
  grant: string,
  read: () => Promise<Markup>,
): Promise<Markup> {
  try {
    return await read();
  } catch (error) {
    if (error instanceof EvidenceError) return notice('bad', `Do not trust ${what}.`, error.message);
    if (!(error instanceof CliError)) throw error;
    const { status, problem, transient }: Partial<ApiError> = error instanceof ApiError ? error : {};
    if (status === 401 || status === 403) {
      return notice('warn', `You may not read ${what}. It needs ${grant}, and current credentials.`, error.message);
    }
    if (problem?.code === 'settlement-off') return html`<p>Settlement is off, so there are none.</p>`;
    if (!transient) return notice('bad', `Could not read ${what}.`, problem?.detail ?? error.message);
    context.metOutage = true;
    return notice('bad', `Could not read ${what}: the API is down or busy. Trying again.`, error.message);
  }
}
