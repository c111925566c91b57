import type { Command } from 'commander';
import { type AuditLink, chainProblem } from '../../lib/evidence/audit.js';
import { audienceOf, type Certificate, fingerprintOf } from '../../lib/evidence/certificate.js';
import {
  type CheckedCertificate,
  type CheckedEither,
  EvidenceError,
  isForCustomer,
  requireFull,
  statusSinceIssue,
} from '../../lib/evidence/verify.js';
import { outputOf } from '../context.js';
import { misuse } from '../errors.js';
import { readAuditFile, readCertificateFile, readKeyFile } from '../evidence/files.js';
import {
  type CertificateFormat,
  formatCertificate,
  forOption,
  htmlOption,
  requireOneFormat,
} from '../evidence/show.js';
import { shortTime } from '../jobs/render.js';

const OFFLINE = 'An offline check cannot know whether the certificate has since been withdrawn. Ask its issuer.';

interface Options extends CertificateFormat {
  readonly key: string;
  readonly audit?: string;
  readonly full?: string;
}

interface ChainCheck {
  readonly records: number;
  readonly vouchedFor: number;
  readonly replacedAt?: string;
}

function checkChain(certificate: Certificate, records: readonly AuditLink[]): ChainCheck {
  const problem = chainProblem(records, certificate.audit);
  if (problem) throw new EvidenceError(`The signature is good, but the audit chain does not match it. ${problem}`);
  const { withdrawnAt, replacedAt } = statusSinceIssue(certificate, records);
  if (withdrawnAt) {
    throw new EvidenceError(`The audit chain shows that the certificate was withdrawn at ${shortTime(withdrawnAt)}.`);
  }
  return { records: records.length, vouchedFor: certificate.audit.sequence, replacedAt };
}

function requirePair(checked: CheckedEither, full: CheckedCertificate): void {
  if (!isForCustomer(checked)) throw misuse("--full goes with a customer's certificate, and this is the full one.");
  if (checked.certificate.fullCertificate !== fingerprintOf(full.certificate)) {
    throw new EvidenceError('Both signatures are good, but the two certificates were not issued together.');
  }
}

function chainNotes({ records, vouchedFor, replacedAt }: ChainCheck): string[] {
  return [
    `The audit chain is whole. The signature covers the first ${vouchedFor} of its ${records} records.`,
    ...(replacedAt ? [`A later certificate replaced this one at ${shortTime(replacedAt)}.`] : []),
  ];
}

export function registerVerify(program: Command): void {
  program
    .command('verify')
    .description("check a saved certificate's signature; needs no network and no AWS account")
    .argument('<file>', 'the JWS, bare or in the JSON that the API or certificate --json gives')
    .requiredOption('--key <file>', "the issuer's public key: a JWK, a JWK set or a PEM")
    .option('--audit <file>', 'also check this audit chain, from audit --json, against the certificate')
    .option('--full <file>', "also check that a customer's certificate was issued with this full one")
    .addOption(htmlOption())
    .addOption(forOption())
    .action(async (file: string, { key, audit, full, ...format }: Options, command: Command) => {
      requireOneFormat(command);
      const output = outputOf(command);
      const keys = await readKeyFile(key);
      const checked = await readCertificateFile(file, keys);
      const paired = full === undefined ? undefined : requireFull(await readCertificateFile(full, keys));
      if (paired) requirePair(checked, paired);
      if (audit !== undefined && isForCustomer(checked) && !paired) {
        throw misuse('Only the full certificate vouches for the audit chain. Pass it too, with --full.');
      }
      const { certificate, keyId } = checked;
      const chain =
        audit === undefined ? undefined : checkChain(requireFull(paired ?? checked).certificate, readAuditFile(audit));
      output.result(
        { valid: true, withdrawal: 'unknown', audience: audienceOf(certificate), keyId, certificate, chain },
        await formatCertificate(checked, format),
      );
      output.note(
        '',
        ...(paired ? ['It was issued with that full certificate.'] : []),
        ...(chain ? chainNotes(chain) : []),
        OFFLINE,
      );
    });
}
