import type { CustomerCertificate } from '../../lib/evidence/customer-certificate.js';
import type { CheckedCertificate } from '../../lib/evidence/verify.js';
import { factLines, shortTime } from '../jobs/render.js';
import { indent, type Line, paragraphs, sparseTable, styled, table } from '../output.js';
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

export function customerLines({ certificate, keyId }: CheckedCertificate<CustomerCertificate>, name?: string): Line[] {
  const { issuer, categories, searches } = certificate;
  const kept = allKept(certificate).flatMap((each): Line[] => [
    `${each.what}. Until: ${endOf(each)}.`,
    ...indent([each.why, each.safeguard ?? '', appliesTo(certificate, each)].filter(Boolean)),
  ]);
  return paragraphs(
    ["This is the customer's certificate. Its issuer keeps a full one, which lists each store."],
    customerVerdict(certificate).map((line) => styled('bold', line)),
    factLines([
      ['For', name && `${name}. ${NAME_NOT_SIGNED}`],
      ['Issuer', issuer ? `${issuer.name}, ${issuer.contact}` : NO_ISSUER],
      ['Job', certificate.deletionJobId],
      ['Reference', certificate.reference],
      ['Accepted', shortTime(certificate.acceptedAt)],
      ['Verified', shortTime(certificate.verifiedAt)],
      ['Issued', `${shortTime(certificate.issuedAt)}, serial ${certificate.serial}`],
      ['Signature', `good, by the key ${keyId}`],
    ]),
    table(
      ['data', 'items'],
      categories.map((each) => [each.description, outcomeOf(each)]),
    ),
    kept.length > 0 ? ['What is kept:', ...indent(kept)] : [NOTHING_KEPT],
    sparseTable(
      ['systems', 'searched', 'limits'],
      searches.map((each) => [each.description, `${each.searched} of ${each.stores}`, limitsOfStores(each)]),
    ),
  );
}
