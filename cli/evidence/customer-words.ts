// What a customer's certificate says, in the same words for the terminal and for the page.
import type { Category, CustomerCertificate, Kept, SearchedStores } from '../../lib/evidence/customer-certificate.js';
import { counted, formatCount, totalOf } from '../jobs/counts.js';

export const NAME_NOT_SIGNED = 'This name was added when this copy was made, and is not part of what is signed.';
export const NO_ISSUER = 'Not named. Its key identifies it.';
export const NOTHING_KEPT = 'No backups or other copies are listed as kept.';

export function customerVerdict({ categories, kept, searches }: CustomerCertificate): string[] {
  const [anonymised, shared] = [totalOf(categories, 'anonymised'), totalOf(categories, 'shared')];
  const were = (count: number): string => `${counted(count, 'item')} ${count === 1 ? 'was' : 'were'}`;
  const unsearched = totalOf(searches, 'stores') - totalOf(searches, 'searched');
  const checked = categories.some(({ result }) => result !== 'excepted');
  const apart = kept.length > 0 || anonymised + shared > 0 ? ', apart from what is listed as kept' : '';
  return [
    `${were(totalOf(categories, 'deleted'))} erased.`,
    checked
      ? `A separate check then found none of the customer's data in the categories below${apart}.`
      : 'No category of data has been confirmed as gone: see what is kept.',
    ...(anonymised > 0 ? [`${were(anonymised)} anonymised, and not erased.`] : []),
    ...(shared > 0 ? [`${were(shared)} left, as shared with another customer.`] : []),
    ...(unsearched > 0 ? [`${counted(unsearched, 'system')} could not be searched whole.`] : []),
  ];
}

/** Such as "12 erased, 3 shared". */
export function outcomeOf({ result, deleted, anonymised, shared }: Category): string {
  const others = [
    anonymised && `${formatCount(anonymised)} anonymised`,
    shared && `${formatCount(shared)} shared`,
    result === 'excepted' && 'see “What is kept”',
  ].filter(Boolean);
  return [...(deleted > 0 ? [`${formatCount(deleted)} erased`] : []), ...others].join(', ') || 'none found';
}

/** With the items that stay without an exception. */
export function allKept({ categories, kept }: CustomerCertificate): Kept[] {
  const staying = (field: 'anonymised' | 'shared', why: string): Kept[] => {
    const positions = categories.flatMap((category, position) => (category[field] ? [position] : []));
    const what = counted(totalOf(categories, field), `${field} item`);
    return positions.length > 0 ? [{ what, why, categories: positions }] : [];
  };
  return [
    ...staying('anonymised', 'The fields that the issuer chose were overwritten. The other fields are unchanged.'),
    ...staying('shared', 'Another customer has them too, such as a person who belongs to both.'),
    ...kept,
  ];
}

export function endOf({ until, overdue }: Kept): string {
  return until ? `${until.slice(0, 10)}${overdue ? ', overdue: not yet seen to end' : ''}` : 'No end date';
}

export function appliesTo({ categories }: CustomerCertificate, kept: Kept, most = Number.POSITIVE_INFINITY): string {
  const names = kept.categories.map((position) => categories[position]?.description);
  if (names.length > most && names.length === categories.length) return 'All the categories above';
  return [...names.slice(0, most), ...(names.length > most ? [`and ${names.length - most} more`] : [])].join('; ');
}

export function limitsOfStores({ leftOut, notSearchedBecause, onlyWhereNamed }: SearchedStores): string {
  return [
    ...(leftOut.length > 0 ? [`Left out: ${leftOut.join('; ')}.`] : []),
    ...(onlyWhereNamed ? ['Some identifiers were sought only in fields named for them.'] : []),
    ...notSearchedBecause.map((why) => `Where one was not searched, ${why}.`),
  ].join(' ');
}
