import type { ChainHead } from '../../core/chain-head.js';
import { isoTime, optionalIsoTime } from '../../core/clock.js';
import type { Certificate, CertifiedException, CertifiedSearch } from '../../evidence/certificate.js';
import { kindOf } from '../../stores/kinds.js';
import { countsOf, evidenceOf } from './evidence.js';
import { type Exception, exceptionsOf } from './exceptions.js';
import type { Facts } from './facts.js';
import type { Verification } from './job.js';
import { scansOf } from './scans.js';
import { attested } from './stage.js';

export function certified({ watched: _, until, ...exception }: Exception): CertifiedException {
  return { ...exception, until: optionalIsoTime(until) };
}

function searchesOf(facts: Facts): CertifiedSearch[] {
  const { job, catalog } = facts;
  const scans = scansOf(catalog, ({ id }) => attested(job, 'resource', id));
  const unsearched = (resources: readonly string[], why: string): CertifiedSearch => ({
    resources,
    result: 'not-searched',
    notSearched: [why],
  });
  const searches = scans.map(({ targets, scanner }): CertifiedSearch => {
    const resources = targets.map(({ id }) => id);
    const searched = scanner && evidenceOf(facts, scanner).searched;
    if (job.unchecked) return unsearched(resources, "the id has been reopened, and is another customer's");
    if (!scanner) return unsearched(resources, 'its resources were attested');
    if (!searched) return unsearched(resources, 'it was verified without a search of the whole store');
    if ('refused' in searched) return unsearched(resources, 'the store refused the search');
    const { at, items, declared, ownerless, notSearched, onlyWhereNamed = [] } = searched;
    const narrowed = [...onlyWhereNamed, ...(catalog.links.length > 0 ? ['linked values'] : [])];
    return {
      resources,
      result: 'searched',
      searchedAt: isoTime(at),
      ...{ items, declared, ownerless, notSearched },
      onlyWhereNamed: narrowed.length > 0 ? narrowed : undefined,
    };
  });
  const inScans = new Set(scans.flatMap(({ targets }) => targets));
  const rest = catalog.targets.filter((target) => !inScans.has(target));
  return [
    ...searches,
    ...rest.map(({ id, config }) => unsearched([id], kindOf(config).whyNotSearched ?? 'it cannot be read whole')),
  ];
}

/** What is signed, for a job that is about to be stored as VERIFIED. */
export function certificateOf(facts: Facts, { certificate, verifiedAt }: Verification): Certificate {
  const { job, catalog, now } = facts;
  return {
    format: 1,
    deletionJobId: job.id,
    serial: certificate.serial,
    issuedAt: isoTime(now),
    tenantRef: job.ref,
    generation: job.generation,
    reference: job.reference,
    catalogVersion: job.catalogVersion,
    acceptedAt: isoTime(job.acceptedAt),
    verifiedAt: isoTime(verifiedAt),
    resources: catalog.targets.map((target) => {
      const evidence = evidenceOf(facts, target);
      const skipped = attested(job, 'resource', target.id) || job.unchecked?.includes(target.id);
      const absent = evidence.lastFinding?.status === 'absent' && !skipped;
      return {
        name: target.id,
        kind: target.config.kind,
        location: target.place.location,
        result: absent ? (target.anonymises ? 'anonymised' : 'absent') : 'excepted',
        ...countsOf(target, evidence),
        requestedAt: optionalIsoTime(evidence.requestedAt),
        erasedAt: optionalIsoTime(evidence.erasedAt),
        lastSeen: evidence.lastSeen,
        checkedAt: optionalIsoTime(evidence.lastCheckedAt),
      };
    }),
    searches: searchesOf(facts),
    declared: catalog.noTenantData,
    exceptions: exceptionsOf(facts).map(certified),
    audit: job.audit as ChainHead,
  };
}
