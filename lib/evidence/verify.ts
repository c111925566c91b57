import { createPublicKey, type KeyObject } from 'node:crypto';
import { compactVerify, createLocalJWKSet, errors } from 'jose';
import type { AuditLink } from './audit.js';
import {
  AUDIENCES,
  audienceOf,
  CERTIFICATE_TYPES,
  type Certificate,
  type PublicKey,
  publicKeyOf,
} from './certificate.js';
import type { CustomerCertificate } from './customer-certificate.js';

/** The evidence does not hold, or is not evidence at all. */
export class EvidenceError extends Error {}

declare const CHECKED: unique symbol;

/** Only `checkEither` makes one, so whatever takes one cannot be handed an unsigned payload. */
export interface CheckedCertificate<Payload = Certificate> {
  readonly [CHECKED]: true;
  readonly jws: string;
  readonly keyId: string;
  readonly certificate: Payload;
}

export type CheckedEither = CheckedCertificate | CheckedCertificate<CustomerCertificate>;

export function isForCustomer(checked: CheckedEither): checked is CheckedCertificate<CustomerCertificate> {
  return audienceOf(checked.certificate) === 'customer';
}

function keysIn(text: string): KeyObject[] {
  if (text.includes('-----BEGIN PUBLIC KEY-----')) return [createPublicKey(text)];
  const json = JSON.parse(text);
  const jwks: PublicKey[] = json.keys ?? [json];
  return jwks.filter(({ crv }) => crv === 'P-256').map((key) => createPublicKey({ key, format: 'jwk' }));
}

/** The keys of a JWK, a JWK set or a PEM. Each is named by its thumbprint, whatever the text calls it. */
export async function parseKeys(text: string): Promise<PublicKey[]> {
  let keys: KeyObject[];
  try {
    keys = keysIn(text).filter((key) => key.asymmetricKeyDetails?.namedCurve === 'prime256v1');
  } catch {
    throw new EvidenceError('The key is not a JWK, a JWK set or a PEM public key.');
  }
  if (keys.length === 0) throw new EvidenceError('The key file holds no P-256 public key, which ES256 needs.');
  const named = await Promise.all(
    keys.map((key) => publicKeyOf({ publicKey: async () => key.export({ format: 'der', type: 'spki' }) })),
  );
  return [...new Map(named.map((key) => [key.kid, key])).values()];
}

/** Decoders ignore stray characters and the spare bits of the last one, so a changed text could still verify. */
function isCanonical(part: string): boolean {
  return Buffer.from(part, 'base64url').toString('base64url') === part;
}

function refusalFor(error: unknown): never {
  if (error instanceof errors.JWKSNoMatchingKey) {
    throw new EvidenceError('The certificate names another key than the one given.');
  }
  if (error instanceof errors.JOSEAlgNotAllowed) throw new EvidenceError('The certificate is not signed with ES256.');
  if (!(error instanceof errors.JOSEError)) throw error;
  throw new EvidenceError(
    'The signature does not match: the certificate has been changed, or this key did not sign it.',
  );
}

/** Checks a certificate for either audience. */
export async function checkEither(jws: string, keys: readonly PublicKey[]): Promise<CheckedEither> {
  const parts = jws.split('.');
  if (parts.length !== 3 || !parts.every(isCanonical)) {
    throw new EvidenceError('The certificate is not a compact JWS: three base64url parts, with dots between them.');
  }
  const { payload, protectedHeader } = await compactVerify(jws, createLocalJWKSet({ keys: [...keys] }), {
    algorithms: ['ES256'],
  }).catch(refusalFor);
  const { typ, kid: keyId } = protectedHeader;
  const audience = AUDIENCES.find((each) => CERTIFICATE_TYPES[each] === typ);
  if (!audience) throw new EvidenceError('The signature is good, but it is not on a certificate.');
  const certificate: Certificate | CustomerCertificate = JSON.parse(new TextDecoder().decode(payload));
  if (certificate.format !== 1) {
    throw new EvidenceError(`The certificate has format ${certificate.format}, which needs a later Closeout.`);
  }
  if (audienceOf(certificate) !== audience) throw new EvidenceError("The certificate's typ and audience disagree.");
  return { jws, keyId, certificate } as CheckedEither;
}

export function requireFull(checked: CheckedEither): CheckedCertificate {
  if (isForCustomer(checked)) throw new EvidenceError("This is a customer's certificate, and not the full one.");
  return checked;
}

export async function checkCertificate(jws: string, keys: readonly PublicKey[]): Promise<CheckedCertificate> {
  return requireFull(await checkEither(jws, keys));
}

/** What the job's chain says became of a certificate after it was issued. */
export function statusSinceIssue(
  { audit, serial }: Certificate,
  links: readonly AuditLink[],
): { withdrawnAt?: string; replacedAt?: string } {
  const later = links.slice(audit.sequence) as readonly (AuditLink & {
    readonly certificate?: { readonly serial: number; readonly withdrawn: boolean };
  })[];
  return {
    withdrawnAt: later.find(({ certificate }) => certificate?.withdrawn)?.at,
    replacedAt: later.find(({ certificate }) => certificate && certificate.serial > serial)?.at,
  };
}
