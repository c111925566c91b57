import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import type { AuditLink } from '../../lib/evidence/audit.js';
import type { PublicKey } from '../../lib/evidence/certificate.js';
import { type CheckedEither, checkEither, EvidenceError, parseKeys } from '../../lib/evidence/verify.js';
import { CliError } from '../errors.js';

function readText(file: string): string {
  try {
    return new TextDecoder().decode(readFileSync(file)).trim();
  } catch (error) {
    throw new CliError(`Could not read ${file}: ${(error as Error).message}`);
  }
}

function parseJson(text: string): Readonly<Record<string, unknown>> {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}

export function readKeyFile(file: string): Promise<PublicKey[]> {
  return parseKeys(readText(file));
}

/** A bare JWS, or JSON with a `jws`, as the API and `certificate --json` give it. */
export async function readCertificateFile(file: string, keys: readonly PublicKey[]): Promise<CheckedEither> {
  const text = readText(file);
  if (text.startsWith('<')) {
    throw new CliError(`${file} is a page, which is not signed. Open it, and save the signed file that it links to.`);
  }
  const { jws, ...beside } = text.startsWith('{') ? parseJson(text) : { jws: text };
  if (typeof jws !== 'string') throw new CliError(`${file} is neither a JWS, nor JSON that has one as "jws".`);
  const checked = await checkEither(jws, keys);
  // A reader would take the readable copy for what was verified.
  const signed: Readonly<Record<string, unknown>> = { ...checked };
  const forged = Object.entries(beside).find(([name, value]) => !isDeepStrictEqual(value, signed[name]));
  if (forged) throw new EvidenceError(`The "${forged[0]}" in ${file} is not what its "jws" signs.`);
  return checked;
}

/** As `audit --json` and the API give it. */
export function readAuditFile(file: string): AuditLink[] {
  const { records, next } = parseJson(readText(file));
  if (!Array.isArray(records) || !records.every((record) => record instanceof Object)) {
    throw new CliError(`${file} is not an audit chain. Save one with: closeout audit JOB --json`);
  }
  if (next !== undefined) throw new CliError(`${file} is one page of a longer chain. closeout audit reads them all.`);
  return records;
}
