import { type Command, InvalidArgumentError, Option } from 'commander';
import { type CheckedEither, isForCustomer } from '../../lib/evidence/verify.js';
import { misuse } from '../errors.js';
import type { Line } from '../output.js';
import { customerLines } from './customer-lines.js';
import { customerPage } from './customer-page.js';
import { certificatePage } from './page.js';
import { certificateLines } from './render.js';

export interface CertificateFormat {
  readonly html?: true;
  readonly jws?: true;
  readonly for?: string;
}

export function htmlOption(): Option {
  return new Option('--html', 'print one self-contained page');
}

function customerName(text: string): string {
  if (!/\S/.test(text) || text.length > 200) throw new InvalidArgumentError('It must have 1 to 200 characters.');
  return text;
}

export function forOption(): Option {
  const description = "address the customer's certificate to this name, which is neither sent nor signed";
  return new Option('--for <name>', description).argParser(customerName);
}

/** `--json` belongs to the program, where a command's own `conflicts` cannot see it. */
export function requireOneFormat(command: Command): void {
  const options = command.optsWithGlobals();
  const given = ['json', 'html', 'jws'].filter((name) => options[name]);
  if (given.length > 1) throw misuse(`Choose one of --${given.join(' and --')}.`);
}

export async function formatCertificate(
  checked: CheckedEither,
  { html, jws, for: name }: CertificateFormat,
): Promise<Line[]> {
  if (jws) return [checked.jws];
  if (isForCustomer(checked))
    return html ? (await customerPage(checked, name)).split('\n') : customerLines(checked, name);
  if (name) {
    throw misuse(
      "--for goes with the customer's certificate, and this is the full one, which names your stores. Save the other with: closeout certificate JOB --audience customer --jws",
    );
  }
  return html ? (await certificatePage(checked)).split('\n') : certificateLines(checked);
}
