import { digestOf } from '../evidence/audit.js';
import type { Key, Write } from '../table/table.js';
import { completedAtOf } from './model/due-by.js';
import type { Job } from './model/job.js';
import { listPosition } from './records.js';

// Small records that lead to a job from its reference, and from the time of its verification. They are not indexes of
// the table, because CloudFormation adds only one index in a deploy, and none to a restored table.

export const VERIFIED_PARTITION = 'LOOKUP#verified';

export function referencePartition(reference: string): string {
  return `LOOKUP#reference:${digestOf(reference)}`;
}

export function jobIdOfLookup({ sk }: Key): string {
  return sk.slice(sk.indexOf('_') + 1);
}

export function lookupsOf(job: Job): Key[] {
  const completedAt = completedAtOf(job);
  return [
    ...(job.reference === undefined ? [] : [{ pk: referencePartition(job.reference), sk: listPosition(job) }]),
    ...(completedAt === undefined ? [] : [{ pk: VERIFIED_PARTITION, sk: listPosition(job, completedAt) }]),
  ];
}

function missingFrom(others: readonly Key[], keys: readonly Key[]): Key[] {
  return keys.filter((key) => !others.some(({ pk, sk }) => pk === key.pk && sk === key.sk));
}

/** For the transaction that stores the job. */
export function lookupWrites(before: Job | undefined, after: Job): Write[] {
  const [had, has] = [before ? lookupsOf(before) : [], lookupsOf(after)];
  return [
    ...missingFrom(had, has).map((key) => ({ put: { ...key, format: 1 } })),
    ...missingFrom(has, had).map((key) => ({ delete: key })),
  ];
}
