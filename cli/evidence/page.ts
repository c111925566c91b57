import { html } from 'hono/html';
import type {
  Certificate,
  CertifiedException,
  CertifiedResource,
  CertifiedSearch,
} from '../../lib/evidence/certificate.js';
import type { CheckedCertificate } from '../../lib/evidence/verify.js';
import { anonymises, formatCount, sharedItemsStay } from '../jobs/counts.js';
import { type Fact, facts, type Markup, text, time, wholePage } from './page-parts.js';
import { PAGE_STYLE } from './page-style.js';
import { verdictOf } from './render.js';
import { limitsOf, NO_SEARCHES, whatWasRead } from './searches.js';

/** By kind: what the exception is, and what its `because` answers. */
const MEANINGS = new Map<string, readonly [what: string, because: string]>([
  ['retain', ['Data kept on purpose. It is erased when its period ends.', 'Safeguard']],
  ['object-lock', ['Data under a lock, which prevents erasure until it ends.', 'Safeguard']],
  ['declared', ['Copies that the issuer has declared, and that were not inspected.', 'Safeguard']],
  ['ledger', ['Financial records.', 'Why']],
  ['attested', ['Attested by a person, in place of a check.', 'Statement']],
  ['ignored-drift', ['A place that may hold data, and that was neither erased nor checked.', 'Why']],
  [
    'links-collected-afresh',
    ['A limit of the check: data that came back from a backup may not all have been found.', 'Why'],
  ],
]);
const BACKUPS = ['Backups made before the erasure, which are kept until they expire.', 'Safeguard'];

function names(all: readonly string[]): Markup {
  return html`<span class="names">${all.map((each, position) => html`${position > 0 && ', '}${text(each)}`)}</span>`;
}

function endOf({ state, until }: CertifiedException): Fact {
  if (state === 'closed') return ['Ended', until ? html`Yes. It was due to end at ${time(until)}.` : 'Yes.'];
  if (!until) return ['Until', 'No end date.'];
  const overdue = html`<br><strong>Overdue: it had not been seen to end when this was issued.</strong>`;
  return ['Until', html`${time(until)}${state === 'overdue' && overdue}`];
}

function exceptionEntry(exception: CertifiedException): Markup {
  const { name, kind, covers, because, approvedBy } = exception;
  const [what, question = ''] = MEANINGS.get(kind) ?? BACKUPS;
  return html`<article><h3>${text(name)}</h3>${facts([
    ['What', what],
    endOf(exception),
    [question, text(because)],
    ['Approved by', approvedBy && text(approvedBy)],
    ['Applies to', covers.length > 0 ? names(covers) : undefined],
  ])}</article>
`;
}

/** What stays without an exception, with the count in each resource. */
function stayingEntry(heading: string, what: string, counts: readonly (readonly [string, number])[]): Markup | false {
  const places = counts.map(
    ([name, count], position) => html`${position > 0 && ', '}${text(name)} (${formatCount(count)})`,
  );
  return (
    counts.length > 0 &&
    html`<article><h3>${heading}</h3>${facts([
      ['What', what],
      ['Applies to', html`<span class="names">${places}</span>`],
    ])}</article>
`
  );
}

function stayingEntries(resources: readonly CertifiedResource[]): Markup {
  const shared = stayingEntry(
    'Shared items',
    'Items that stay because another tenant has them too, such as a user who belongs to both.',
    resources.flatMap(({ name, shared }) => (shared ? [[name, shared] as const] : [])),
  );
  const anonymised = stayingEntry(
    'Anonymised items',
    'Items that stay, with the fields that the issuer has chosen overwritten. Their other fields are unchanged.',
    resources.flatMap(({ name, result, anonymised = 0 }) =>
      result === 'anonymised' ? [[name, anonymised] as const] : [],
    ),
  );
  return html`${shared}${anonymised}`;
}

function seenEmpty({ result, shared, checkedAt }: CertifiedResource): Markup {
  if (result === 'excepted' || !checkedAt) return html`<strong>No: see “What is kept”</strong>`;
  if (result === 'anonymised') return html`<strong>No: anonymised</strong><small>Checked ${time(checkedAt)}</small>`;
  if (!shared) return time(checkedAt);
  return html`<strong>No: only shared items</strong><small>${sharedItemsStay(shared)}. Checked ${time(checkedAt)}</small>`;
}

function resourceRow(resource: CertifiedResource): Markup {
  const { name, kind, location, deleted, anonymised = 0, erasedAt } = resource;
  const overwritten = anonymises(resource) && html`<small>${formatCount(anonymised)} anonymised</small>`;
  return html`<tr><td>${text(name)}<small>${text(kind)}: ${text(location)}</small></td>
<td class="count" data-label="Items erased">${formatCount(deleted)}${overwritten}</td>
<td data-label="Erased">${erasedAt && !overwritten ? time(erasedAt) : '–'}</td><td data-label="Seen empty">${seenEmpty(resource)}</td></tr>
`;
}

function searchRow(search: CertifiedSearch): Markup {
  const { resources, result, searchedAt } = search;
  const searched = result === 'searched' && searchedAt ? time(searchedAt) : html`<strong>No</strong>`;
  return html`<tr><td>${names(resources)}${limitsOf(search).map((limit) => html`<small>${text(limit)}</small>`)}</td>
<td data-label="Read">${whatWasRead(search) || '–'}</td><td data-label="Searched">${searched}</td></tr>
`;
}

function searchSection({ searches, declared = [] }: Certificate): Markup {
  if (!searches) return html`<p>${NO_SEARCHES}</p>`;
  const declarations = declared.map(({ match, reason }) => html`<li>${text(match)}: ${text(reason)}</li>`);
  return html`<p>After the erasure, each store was read whole, to account for all that it holds and to search it for the tenant's ids.</p>
<table><thead><tr><th>Store of</th><th>Read</th><th>Searched</th></tr></thead>
<tbody>${searches.map(searchRow)}</tbody></table>
${declared.length > 0 && html`<p>The issuer has declared that these hold no tenant's data, so nothing in them was erased:</p><ul class="names">${declarations}</ul>`}`;
}

export function certificatePage(checked: CheckedCertificate): Promise<string> {
  const { certificate } = checked;
  const { deletionJobId, reference, resources, exceptions } = certificate;
  const open = exceptions.filter(({ state }) => state !== 'closed');
  const ended = exceptions.filter(({ state }) => state === 'closed');
  return wholePage(
    checked,
    PAGE_STYLE,
    html`<h1>Certificate of erasure</h1>
<p class="verdict">${verdictOf(certificate)}</p>
<p>A tenant is one customer's account, and a resource is a place where the issuer stores data. This certificate covers the resources listed below. It names the tenant only by a code, so that it can be kept after the erasure.</p>
${facts([
  ['Reference', reference && text(reference)],
  ['Request accepted', time(certificate.acceptedAt)],
  ['Erasure verified', time(certificate.verifiedAt)],
  ['Issued', html`${time(certificate.issuedAt)}, serial ${certificate.serial}`],
  ['Job', html`<code>${deletionJobId}</code>`],
  ['Tenant code', html`<code>${certificate.tenantRef}</code>, generation ${certificate.generation}`],
  ['Catalog version', html`<code>${certificate.catalogVersion}</code>`],
])}
<h2>What is kept</h2>
${stayingEntries(resources)}${open.length > 0 ? open.map(exceptionEntry) : html`<p>No exception is open.</p>`}
${ended.length > 0 && html`<h2>Exceptions that have ended</h2>${ended.map(exceptionEntry)}`}
<h2>What was erased</h2>
<p>“Seen empty” is when a separate check, made after the erasure, found none of the tenant's data there.</p>
<table><thead><tr><th>Resource</th><th class="count">Items erased</th><th>Erased</th><th>Seen empty</th></tr></thead>
<tbody>${resources.map(resourceRow)}</tbody></table>
<h2>What was searched</h2>
${searchSection(certificate)}
`,
  );
}
