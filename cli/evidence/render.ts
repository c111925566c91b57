import type { AuditLink } from '../../lib/evidence/audit.js';
import type { Certificate, CertifiedResource } from '../../lib/evidence/certificate.js';
import type { CheckedCertificate } from '../../lib/evidence/verify.js';
import { counted, formatCount, sharedItemsStay, totalOf, whatStays, whatStaysNotes } from '../jobs/counts.js';
import { someNames } from '../jobs/names.js';
import { exceptionLines, factLines, shortTime } from '../jobs/render.js';
import { indent, type Line, paragraphs, type Span, sparseTable, styled, table } from '../output.js';
import { limitsOf, NO_SEARCHES, unsearchedSentences, whatWasRead } from './searches.js';

/** Says no more than the certificate does: a resource with a shared or an anonymised item is not counted as empty. */
function verdictSentences(certificate: Certificate): string[] {
  const { resources, exceptions } = certificate;
  const absent = resources.filter(({ result }) => result === 'absent');
  const sharing = absent.filter(({ shared }) => shared);
  const anonymised = resources.filter(({ result }) => result === 'anonymised').length;
  const open = exceptions.filter(({ state }) => state !== 'closed').length;
  const empty = formatCount(absent.length - sharing.length);
  const shared = sharedItemsStay(totalOf(sharing, 'shared'));
  return [
    `This tenant's data was seen to be gone from ${empty} of ${counted(resources.length, 'resource')}.`,
    ...(sharing.length > 0 ? [`In ${formatCount(sharing.length)} more, only what is shared is left: ${shared}.`] : []),
    ...(anonymised > 0 ? [`In ${formatCount(anonymised)} more, items stay and were seen to be anonymised.`] : []),
    `${open === 0 ? 'No exception is' : `${counted(open, 'exception')} ${open === 1 ? 'is' : 'are'}`} open.`,
    ...unsearchedSentences(certificate),
  ];
}

export function verdictOf(certificate: Certificate): string {
  return verdictSentences(certificate).join(' ');
}

function seenEmpty({ result, shared, checkedAt }: CertifiedResource): Span {
  if (result === 'anonymised') return `no: anonymised at ${shortTime(checkedAt)}`;
  if (result !== 'absent') return styled('yellow', 'no: excepted');
  return shared ? `no: only shared at ${shortTime(checkedAt)}` : shortTime(checkedAt);
}

function searchLines({ searches }: Certificate): Line[] {
  if (!searches) return [NO_SEARCHES];
  const each = searches.flatMap((search): Line[] => [
    [
      `${someNames(search.resources)}: `,
      search.result === 'searched'
        ? `${whatWasRead(search)}; read at ${shortTime(search.searchedAt)}`
        : styled('yellow', 'not searched'),
    ],
    ...indent(limitsOf(search)),
  ]);
  return ['Searches of whole stores:', ...indent(each)];
}

function declaredLines({ declared = [] }: Certificate): Line[] {
  const rows = declared.map(({ match, reason }) => [match, reason]);
  return rows.length > 0 ? table(["declared to hold no tenant's data", 'reason'], rows) : [];
}

export function certificateLines({ certificate, keyId }: CheckedCertificate): Line[] {
  const verdict = verdictSentences(certificate);
  return paragraphs(
    (verdict.length > 2 ? verdict : [verdict.join(' ')]).map((line) => styled('bold', line)),
    factLines([
      ['Job', certificate.deletionJobId],
      ['Reference', certificate.reference],
      ['Tenant', `${certificate.tenantRef}, generation ${certificate.generation}`],
      ['Accepted', shortTime(certificate.acceptedAt)],
      ['Verified', shortTime(certificate.verifiedAt)],
      ['Issued', `${shortTime(certificate.issuedAt)}, serial ${certificate.serial}`],
      ['Catalog', certificate.catalogVersion],
      ['Signature', `good, by the key ${keyId}`],
    ]),
    sparseTable(
      ['resource', 'kind', 'deleted', 'stays', 'seen empty', 'location'],
      certificate.resources.map((resource) => [
        resource.name,
        resource.kind,
        formatCount(resource.deleted),
        whatStays(resource),
        seenEmpty(resource),
        resource.location,
      ]),
    ),
    whatStaysNotes(certificate.resources),
    searchLines(certificate),
    declaredLines(certificate),
    exceptionLines(certificate),
  );
}

/** Nothing in a record is taken on trust here, since a broken chain is shown too. */
export function chainLines(records: readonly AuditLink[]): Line[] {
  const about = ['phase', 'resource', 'name', 'holdId', 'payoutId', 'allow'];
  return table(
    ['#', 'at', 'action', 'result', 'about', 'actor'],
    records.map((record) => [
      `${record.sequence}`,
      shortTime(`${record.at}`),
      `${record.action}`,
      `${record.result}`,
      about.flatMap((field) => (record[field] === undefined ? [] : `${field} ${record[field]}`)).join(', '),
      `${record.actor}`,
    ]),
  );
}
