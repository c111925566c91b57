// The customer's certificate is made from the full one, so it can claim nothing more.
import type { Catalog, Target } from '../../catalog/catalog.js';
import { counterpartsOf } from '../../catalog/counterparts.js';
import { type CustomerText, customerTextOf } from '../../catalog/customer-text.js';
import { type Certificate, type CertifiedResource, fingerprintOf } from '../../evidence/certificate.js';
import type { Category, CustomerCertificate, Kept, SearchedStores } from '../../evidence/customer-certificate.js';
import { kindOf } from '../../stores/kinds.js';

interface Meaning extends Pick<Kept, 'what' | 'why'> {
  /** Its `because` is the catalog's `inaccessibleBecause`. Any other is for operators, and is never shown. */
  readonly hasSafeguard?: true;
}

const BACKUPS: Meaning = {
  what: 'Backups',
  why: 'They were made before the erasure, and are kept until they expire.',
  hasSafeguard: true,
};

/** By kind of exception. */
const MEANINGS: Readonly<Record<string, Meaning>> = {
  retain: {
    what: 'Retained data',
    why: 'The issuer keeps it for a set period, and then erases it.',
    hasSafeguard: true,
  },
  'object-lock': { what: 'Locked data', why: 'A lock prevents its erasure until the lock ends.', hasSafeguard: true },
  declared: { what: 'Other copies', why: 'The issuer has declared them. They were not inspected.', hasSafeguard: true },
  ledger: { what: 'Financial records', why: 'Statements and their entries are kept for accounting.' },
  'recovery-window': {
    what: 'Deleted items that can still be restored',
    why: 'The hosting provider keeps them for a recovery period. Nothing can read them unless they are restored.',
  },
  attested: { what: 'Not confirmed by a check', why: "A person vouched for it on the issuer's behalf." },
  'ignored-drift': {
    what: 'Places that were left out',
    why: 'They may hold data, and were neither erased nor checked.',
  },
  'links-collected-afresh': {
    what: 'Items that may have been missed',
    why: 'The records that led to them had already been erased.',
  },
  reopened: {
    what: 'Not checked again',
    why: "The account's id is in use again, and old data cannot be told from new.",
  },
};

function groupsOf<Item>(items: readonly Item[], keyOf: (item: Item) => string): [Item, ...Item[]][] {
  const groups = new Map<string, [Item, ...Item[]]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups.values()];
}

const distinct = <Item>(items: readonly Item[]): Item[] => [...new Set(items)];
const oneLine = (text: string): string => text.trim().replace(/\s+/g, ' ');

interface Described extends CertifiedResource {
  readonly description: string;
  readonly isReplica: boolean;
}

function categoryOf(resources: readonly [Described, ...Described[]]): Category {
  const total = (field: 'deleted' | 'anonymised' | 'shared'): number =>
    resources.reduce((sum, each) => sum + (each.isReplica ? 0 : (each[field] ?? 0)), 0);
  const any = (result: Category['result']): boolean => resources.some((each) => each.result === result);
  return {
    description: resources[0].description,
    result: (['excepted', 'anonymised'] as const).find(any) ?? 'absent',
    deleted: total('deleted'),
    anonymised: total('anonymised') || undefined,
    shared: total('shared') || undefined,
  };
}

function searchesOf(
  { searches = [] }: Certificate,
  targetOf: (id: string) => Target,
  text: CustomerText,
): SearchedStores[] {
  const sorted = searches.map((search) => ({
    ...search,
    description: kindOf(targetOf(search.resources[0] as string).config).plainWords.stores,
  }));
  return groupsOf(sorted, ({ description }) => description).map((group) => {
    const searched = group.filter(({ result }) => result === 'searched');
    const others = group.filter(({ result }) => result !== 'searched');
    const leftOut = searched.flatMap(({ notSearched }) => notSearched);
    return {
      description: group[0].description,
      stores: group.length,
      searched: searched.length,
      leftOut: distinct(leftOut.map((part) => (text.inDescription(part) ? 'some other parts' : part))),
      notSearchedBecause: distinct(others.flatMap(({ notSearched }) => notSearched)),
      onlyWhereNamed: searched.some(({ onlyWhereNamed }) => onlyWhereNamed) || undefined,
    };
  });
}

function keptOf({ exceptions }: Certificate, categoryAt: ReadonlyMap<string, number>, text: CustomerText): Kept[] {
  const open = exceptions
    .filter(({ state }) => state !== 'closed')
    .map(({ kind, because, until, state, covers }): Kept => {
      const { what, why, hasSafeguard } = MEANINGS[kind] ?? BACKUPS;
      const safeguard = hasSafeguard && !text.inReason(because) ? oneLine(because) : undefined;
      const categories = covers.flatMap((id) => categoryAt.get(id) ?? []);
      return { what, why, safeguard, until, overdue: state === 'overdue' || undefined, categories };
    });
  // Those that read the same and end on the same day are one entry, which has the latest of their times.
  const keyOf = ({ what, safeguard, until, overdue }: Kept): string =>
    JSON.stringify([what, safeguard, until?.slice(0, 10), overdue]);
  return groupsOf(open, keyOf).map((group) => ({
    ...group[0],
    until: group
      .map(({ until }) => until)
      .sort()
      .at(-1),
    categories: distinct(group.flatMap(({ categories }) => categories)).sort((a, b) => a - b),
  }));
}

/** A job can be months older than the deployed catalog, so the issuer and the descriptions are today's, if it has any. */
export function customerCertificateOf(full: Certificate, catalog: Catalog, current: Catalog): CustomerCertificate {
  const { deletionJobId, serial, reference, issuedAt, acceptedAt, verifiedAt } = full;
  const text = customerTextOf(distinct([catalog, current]));
  const targets = new Map(catalog.targets.map((target) => [target.id, target]));
  const targetOf = (id: string): Target => targets.get(id) as Target;
  const today = counterpartsOf(catalog, current);

  const described = full.resources.map((resource): Described => {
    const { config, place } = targetOf(resource.name);
    const kind = kindOf(config);
    const written = today.get(resource.name)?.[0]?.config.description ?? config.description;
    const plain = kind.removesMember?.(config) ? 'Entries in shared lists' : kind.plainWords.data;
    const description = written && !text.inDescription(written) ? oneLine(written) : plain;
    return { ...resource, description, isReplica: place.replica !== undefined };
  });
  const groups = groupsOf(described, ({ description }) => description.toLowerCase());
  const categoryAt = new Map(groups.flatMap((group, position) => group.map(({ name }) => [name, position] as const)));

  return {
    format: 1,
    audience: 'customer',
    deletionJobId,
    serial,
    fullCertificate: fingerprintOf(full),
    issuer: current.policy.issuer ?? catalog.policy.issuer,
    reference: reference && !text.inDescription(reference) ? reference : undefined,
    ...{ issuedAt, acceptedAt, verifiedAt },
    categories: groups.map(categoryOf),
    searches: searchesOf(full, targetOf, text),
    kept: keptOf(full, categoryAt, text),
  };
}
