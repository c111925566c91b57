import { createPublicKey, type JsonWebKey, type KeyObject } from 'node:crypto';
import type { ChainHead } from '../core/chain-head.js';
import type { Signer } from '../core/ports.js';
import { digestOf } from './audit.js';
import type { CustomerCertificate } from './customer-certificate.js';

// Times are ISO 8601, in UTC.

export type CertifiedResource = {
  readonly name: string;
  readonly kind: string;
  readonly location: string;
  /**
   * `absent`: seen empty at `checkedAt`, but for what is `shared`. `anonymised`: its items stay, and were seen
   * overwritten. `excepted`: an exception that covers it says why neither holds.
   */
  readonly result: 'absent' | 'anonymised' | 'excepted';
  readonly deleted: number;
  readonly anonymised?: number;
  /** Items that stay because another tenant has them too. */
  readonly shared?: number;
  readonly requestedAt?: string;
  readonly erasedAt?: string;
  readonly lastSeen?: string;
  readonly checkedAt?: string;
};

export type CertifiedException = {
  readonly name: string;
  /** A catalog exception's kind, or `retain`, `ledger`, `attested`, `ignored-drift`, `links-collected-afresh`, `reopened`, `recovery-window`. */
  readonly kind: string;
  /** Names of resources. */
  readonly covers: readonly string[];
  /** `closed` once its end has been seen. One with no `until` stays open. */
  readonly state: 'open' | 'overdue' | 'closed';
  readonly until?: string;
  readonly approvedBy?: string;
  /** Why the data cannot be read, or what was attested. */
  readonly because: string;
};

/** One store, read whole after the last erase. */
export type CertifiedSearch = {
  /** Names of the resources in it. */
  readonly resources: readonly string[];
  /** `searched`: all in it was accounted for, and held none of the tenant's ids, but for the listed exceptions. */
  readonly result: 'searched' | 'not-searched';
  readonly searchedAt?: string;
  /** The keys, items or rows that were read; those of them that are declared; and the rows that are no tenant's. */
  readonly items?: number;
  readonly declared?: number;
  readonly ownerless?: number;
  /** What was left out, or why all of it was. */
  readonly notSearched: readonly string[];
  /** What was sought only in fields and key segments that are named for it. */
  readonly onlyWhereNamed?: readonly string[];
};

export type Certificate = {
  readonly format: 1;
  readonly deletionJobId: string;
  /** Rises with each certificate of the job. A later one replaces the earlier. */
  readonly serial: number;
  readonly issuedAt: string;
  readonly tenantRef: string;
  readonly generation: number;
  readonly reference?: string;
  readonly catalogVersion: string;
  readonly acceptedAt: string;
  readonly verifiedAt: string;
  readonly resources: readonly CertifiedResource[];
  /** Absent from the certificates of the first release, which made no searches. */
  readonly searches?: readonly CertifiedSearch[];
  /** The catalog's `noTenantData`. */
  readonly declared?: readonly { readonly match: string; readonly reason: string }[];
  readonly exceptions: readonly CertifiedException[];
  /** The signature covers the job's audit chain up to this record. */
  readonly audit: ChainHead;
};

export const AUDIENCES = ['full', 'customer'] as const;
export type Audience = (typeof AUDIENCES)[number];

/** The `typ` of each JWS. They differ, so that no verifier takes one certificate for the other. */
export const CERTIFICATE_TYPES: Readonly<Record<Audience, string>> = {
  full: 'closeout-certificate+json',
  customer: 'closeout-customer-certificate+json',
};

export function audienceOf(certificate: Certificate | CustomerCertificate): Audience {
  return 'audience' in certificate ? certificate.audience : 'full';
}

/** SHA-256, in base64url, of the RFC 8785 form of the payload. A signature is malleable, so it is left out. */
export function fingerprintOf(certificate: Certificate): string {
  return Buffer.from(digestOf(certificate), 'hex').toString('base64url');
}

export type PublicKey = Pick<JsonWebKey, 'kty' | 'crv' | 'x' | 'y'> & { kid: string; alg: 'ES256'; use: 'sig' };

/** Parsing a key takes longer than all the rest of a certificate. */
const parsed = new WeakMap<Uint8Array, KeyObject>();

/** The signer's key as a JWK, named by its RFC 7638 thumbprint. */
export async function publicKeyOf(signer: Pick<Signer, 'publicKey'>): Promise<PublicKey> {
  const der = await signer.publicKey();
  const key = parsed.get(der) ?? createPublicKey({ key: Buffer.from(der), format: 'der', type: 'spki' });
  parsed.set(der, key);
  const { kty, crv, x, y } = key.export({ format: 'jwk' });
  const kid = Buffer.from(digestOf({ crv, kty, x, y }), 'hex').toString('base64url');
  return { kty, crv, x, y, kid, alg: 'ES256', use: 'sig' };
}

/** A compact JWS. */
export async function signCertificate(signer: Signer, certificate: Certificate | CustomerCertificate): Promise<string> {
  const { alg, kid } = await publicKeyOf(signer);
  const signed = [{ alg, kid, typ: CERTIFICATE_TYPES[audienceOf(certificate)] }, certificate]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  return `${signed}.${await signer.sign(signed)}`;
}
