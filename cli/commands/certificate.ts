import { type Command, Option } from 'commander';
import { AUDIENCES, type Audience } from '../../lib/evidence/certificate.js';
import { isForCustomer } from '../../lib/evidence/verify.js';
import { jobId } from '../arguments.js';
import { apiOf, outputOf } from '../context.js';
import { misuse } from '../errors.js';
import { fetchCertificateFor } from '../evidence/fetch.js';
import { readKeyFile } from '../evidence/files.js';
import {
  type CertificateFormat,
  formatCertificate,
  forOption,
  htmlOption,
  requireOneFormat,
} from '../evidence/show.js';

interface Options extends CertificateFormat {
  readonly key?: string;
  readonly audience?: Audience;
}

async function showCertificate(id: string, { key, audience, ...format }: Options, command: Command): Promise<void> {
  requireOneFormat(command);
  if (format.for && audience === 'full') throw misuse("--for gives the customer's certificate. Leave out --audience.");
  const output = outputOf(command);
  const keys = key === undefined ? undefined : await readKeyFile(key);
  const checked = await fetchCertificateFor(apiOf(command), id, audience ?? (format.for ? 'customer' : 'full'), keys);
  output.result(checked, await formatCertificate(checked, format));
  if (isForCustomer(checked) && !checked.certificate.issuer) {
    output.note('This certificate names no issuer. Set policy.issuer in the catalog, and later ones will.');
  }
  if (format.html && !audience && !format.for) {
    output.note("This is the full certificate, which names your stores. For the customer's, add --for NAME.");
  }
}

export function registerCertificate(program: Command): void {
  program
    .command('certificate')
    .description("show a job's certificate, once its signature has been checked")
    .argument('<job>', "the job's id", jobId)
    .option('--jws', 'print the signed certificate itself, to be saved')
    .addOption(htmlOption())
    .addOption(forOption())
    .addOption(
      new Option('--audience <audience>', "the customer's names none of your stores; by default full").choices(
        AUDIENCES,
      ),
    )
    .option('--key <file>', "check it against this key, and not against the deployment's")
    .action(showCertificate);
}
