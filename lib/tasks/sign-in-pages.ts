import { Fault } from '../core/errors.js';
import type { Cipher } from '../core/ports.js';
import type { Account } from '../stores/sign-in.js';
import { readRecord } from '../table/records.js';
import type { Key, Table, Write } from '../table/table.js';
import { tasksPartition } from './task.js';

/** Accounts that a job has disabled, or was about to, and the resource through which it did. */
export type SignInPage = {
  readonly catalogVersion: string;
  readonly target: string;
  readonly accounts: readonly Account[];
};

type PageRecord = Key & { readonly format: 1; readonly sealed: string };

/** The eraser may write it, as it may the job's tasks, but it is not read with them. */
export function signInPartition(jobId: string): string {
  return `${tasksPartition(jobId)}#SIGN-IN`;
}

function keyOf(jobId: string, page: number): Key {
  return { pk: signInPartition(jobId), sk: `PAGE#${page}` };
}

export function signInPageWrite(jobId: string, page: number, content: SignInPage, cipher: Cipher): Write {
  const put: PageRecord = { ...keyOf(jobId, page), format: 1, sealed: cipher.seal(content) };
  return { put };
}

export async function readSignInPage(table: Table, jobId: string, page: number, cipher: Cipher): Promise<SignInPage> {
  const record = readRecord<PageRecord>(await table.get(keyOf(jobId, page)), 1);
  if (!record) throw new Fault('unavailable', 'A page of disabled users is not in the control table.');
  return cipher.open(record.sealed) as SignInPage;
}
