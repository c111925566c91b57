import type { Certificate, CertifiedSearch } from '../../lib/evidence/certificate.js';
import { counted, formatCount } from '../jobs/counts.js';

// What a certificate says of its searches, in the same words for the terminal and for the page.

export const NO_SEARCHES =
  'This certificate records no search of whole stores. It covers only what its resources locate.';

/** For the verdict, which would otherwise promise too much. */
export function unsearchedSentences({ searches = [] }: Certificate): string[] {
  const left = searches.filter(({ result }) => result !== 'searched').length;
  const were = left === 1 ? 'was' : 'were';
  return left > 0 ? [`${formatCount(left)} of ${counted(searches.length, 'store')} ${were} not searched whole.`] : [];
}

export function whatWasRead({ items, declared, ownerless }: CertifiedSearch): string {
  const parts = [
    items !== undefined && counted(items, 'item'),
    declared && `${formatCount(declared)} declared`,
    ownerless && `${formatCount(ownerless)} with no owner`,
  ];
  return parts.filter(Boolean).join(', ');
}

const inWords = (sought: string): string =>
  sought === '{tenant}' ? "the tenant's id" : sought.replace(/^\{alias\.(.*)\}$/, 'the alias $1');

export function limitsOf({ result, notSearched, onlyWhereNamed = [] }: CertifiedSearch): string[] {
  if (result !== 'searched') return notSearched.map((why) => `Not searched, because ${why}.`);
  return [
    ...(notSearched.length > 0 ? [`Not searched: ${notSearched.join('; ')}.`] : []),
    ...(onlyWhereNamed.length > 0
      ? [`Sought only in fields and key segments named for them: ${onlyWhereNamed.map(inWords).join(', ')}.`]
      : []),
  ];
}
