import { html } from 'hono/html';
import type { Category, CustomerCertificate, Kept, SearchedStores } from '../../lib/evidence/customer-certificate.js';
import type { CheckedCertificate } from '../../lib/evidence/verify.js';
import { formatCount, totalOf } from '../jobs/counts.js';
import {
  allKept,
  appliesTo,
  customerVerdict,
  endOf,
  limitsOfStores,
  NAME_NOT_SIGNED,
  NO_ISSUER,
  NOTHING_KEPT,
  outcomeOf,
} from './customer-words.js';
import { facts, type Markup, text, time, wholePage } from './page-parts.js';
import { CUSTOMER_STYLE } from './page-style.js';

// It has to print on two sheets. Room is counted in printed lines across the page, and what does not fit is summed up.
const ROOM = 72;
/** Above this many, categories are set small, in `COLUMNS` columns. */
const MANY = 24;
const COLUMNS = 3;
const COLUMN_WIDTH = 36;
const SMALL = 0.8;
const NAMES_SHOWN = 4;
const SEE_FILE = 'The signed file lists each.';

/** How many lines a text takes in a column that holds so many Latin letters. */
function linesOf(words: string, width: number): number {
  let [lines, used] = [0, width];
  for (const word of words.split(' ').filter(Boolean)) {
    const length = word.length + (word.match(/[A-Z\u1100-\uffff]/g)?.length ?? 0);
    if (used + 1 + length <= width) used += 1 + length;
    else [lines, used] = [lines + Math.ceil(length / width), length % width || width];
  }
  return lines;
}

/** The first items, as many as fit, and the room that they take. */
function fitted<Item>(items: readonly Item[], room: number, sizeOf: (item: Item) => number): [Item[], number] {
  const shown: Item[] = [];
  let used = 0;
  for (const item of items) {
    if (used + sizeOf(item) > room) break;
    used += sizeOf(item);
    shown.push(item);
  }
  return [shown, used];
}

function categoryList(categories: readonly Category[], room: number): Markup {
  const wideSize = ({ description }: Category): number => linesOf(description, 70) + 0.4;
  const isDense = categories.length > MANY || fitted(categories, room, wideSize)[0].length < categories.length;
  const denseSize = (each: Category): number => {
    const [outcome, half] = [outcomeOf(each), COLUMN_WIDTH / 2];
    const lines = Math.max(
      linesOf(outcome, half),
      linesOf(each.description, COLUMN_WIDTH - Math.min(outcome.length, half)),
    );
    return (lines * SMALL) / COLUMNS;
  };
  // What is not simply gone comes first, so that it is the last to be summed up.
  const isPlain = ({ result, shared }: Category): number => Number(result === 'absent' && !shared);
  const sorted = categories.toSorted((a, b) => isPlain(a) - isPlain(b) || b.deleted - a.deleted);
  const [shown] = fitted(sorted, room, isDense ? denseSize : wideSize);
  const rest = sorted.slice(shown.length);
  const sum = outcomeOf({
    description: '',
    result: rest.some(({ result }) => result === 'excepted') ? 'excepted' : 'absent',
    deleted: totalOf(rest, 'deleted'),
    anonymised: totalOf(rest, 'anonymised'),
    shared: totalOf(rest, 'shared'),
  });
  const items = shown
    .toSorted((a, b) => b.deleted - a.deleted)
    .map((each) => html`<li>${text(each.description)} <span>${outcomeOf(each)}</span></li>\n`);
  return html`<ul class="categories${isDense && ' dense'}">${items}</ul>
${rest.length > 0 && html`<p>In ${formatCount(rest.length)} more categories: ${sum}. ${SEE_FILE}</p>`}`;
}

function keptRow(certificate: CustomerCertificate, kept: Kept): Markup {
  return html`<tr><td>${text(kept.what)}<small>${text(appliesTo(certificate, kept, NAMES_SHOWN))}</small></td>
<td data-label="Until">${kept.overdue ? html`<strong>${endOf(kept)}</strong>` : endOf(kept)}</td>
<td data-label="Why">${text(kept.why)}${kept.safeguard && html`<small>The issuer says: ${text(kept.safeguard)}</small>`}</td></tr>
`;
}

/** One line for each sort of the entries that have no room, so that no sort goes unmentioned. */
function keptSummary(rest: readonly Kept[]): string[] {
  return [...new Set(rest.map(({ what }) => what))].map((what) => {
    const same = rest.filter((each) => each.what === what);
    const ends = same.map(({ until }) => until).sort();
    const until = ends.at(-1);
    const overdue = same.some((each) => each.overdue) ? ', some overdue' : '';
    return `${what}: ${same.length} more, ${until ? `until ${until.slice(0, 10)} at the latest` : 'with no end date'}${overdue}.`;
  });
}

function keptSection(certificate: CustomerCertificate, room: number): [Markup, number] {
  const all = allKept(certificate);
  if (all.length === 0) return [html`<p>${NOTHING_KEPT}</p>`, 0];
  const sizeOf = (kept: Kept): number =>
    0.5 +
    Math.max(
      linesOf(kept.what, 38) + linesOf(appliesTo(certificate, kept, NAMES_SHOWN), 44),
      linesOf(kept.why, 56) + (kept.safeguard ? linesOf(`The issuer says: ${kept.safeguard}`, 64) : 0),
      kept.overdue ? 3 : 1,
    );
  const [shown, used] = fitted(all, room, sizeOf);
  const summary = keptSummary(all.slice(shown.length)).join(' ');
  return [
    html`<table class="kept"><thead><tr><th>What</th><th>Until</th><th>Why</th></tr></thead>
<tbody>${shown.map((kept) => keptRow(certificate, kept))}</tbody></table>
${summary && html`<p>${text(summary)} ${SEE_FILE}</p>`}`,
    used + linesOf(summary, 110),
  ];
}

function searchRow(stores: SearchedStores): Markup {
  return html`<tr><td>${text(stores.description)}</td><td data-label="Searched">${stores.searched} of ${stores.stores}</td>
<td><small>${text(limitsOfStores(stores) || 'None.')}</small></td></tr>
`;
}

export function customerPage(checked: CheckedCertificate<CustomerCertificate>, name?: string): Promise<string> {
  const { certificate } = checked;
  const { issuer, reference, categories, searches } = certificate;
  const heading = [name, issuer?.name, issuer?.contact, reference].map((each = '') => linesOf(each, 95));
  const taken = [...heading, ...searches.map((each) => Math.max(1, linesOf(limitsOfStores(each), 95)) + 0.4)];
  const room = taken.reduce((left, size) => left - size, ROOM);
  const [kept, keptSize] = keptSection(certificate, Math.max(room / 2, room - categories.length * 1.4));
  const body = html`<h1>Certificate of erasure</h1>
${facts([
  ['For', name && html`<strong>${text(name)}</strong><small>${NAME_NOT_SIGNED}</small>`],
  ['Issued by', issuer ? html`<strong>${text(issuer.name)}</strong>` : NO_ISSUER],
  ['Contact', issuer && text(issuer.contact)],
  ['Reference', reference && text(reference)],
  ['Request accepted', time(certificate.acceptedAt)],
  ['Erasure verified', time(certificate.verifiedAt)],
  [
    'Certificate',
    html`<code>${certificate.deletionJobId}</code>, serial ${certificate.serial}, issued ${time(certificate.issuedAt)}`,
  ],
])}
<p class="verdict">${customerVerdict(certificate).join(' ')}</p>
<h2>What was erased</h2>
${categoryList(categories, room - keptSize)}
<h2>What is kept</h2>
${kept}
<h2>What was searched</h2>
<p>After the erasure, these systems were searched for the customer's identifiers. This certificate covers no others.</p>
<table class="searches"><thead><tr><th>Systems</th><th>Searched</th><th>Limits</th></tr></thead>
<tbody>${searches.map(searchRow)}</tbody></table>
`;
  return wholePage(checked, CUSTOMER_STYLE, body);
}
