import { isDeepStrictEqual } from 'node:util';
import { CloudWatchLogsClient } from '@aws-sdk/client-cloudwatch-logs';
import type { JobView } from '../../lib/deletion/queries/view.js';
import { totalOf } from '../jobs/counts.js';
import { readLogs } from '../local/logs.js';
import { type Line, table } from '../output.js';
import { type Holdings, readTenants, seedTenants } from './product.js';
import { CLOSING, NEIGHBOURS, type Scene, SHARED, SHARERS, type Story, TENANTS } from './story.js';

export type Snapshot = ReadonlyMap<string, Holdings>;

const OWNERS = [...TENANTS, SHARED];

function countIn(snapshot: Snapshot, tenant: string): number {
  return Object.values(snapshot.get(tenant) ?? {}).flat().length;
}

function countsTable(stores: Scene['stores'], ...snapshots: readonly Snapshot[]): Line[] {
  const counts = (store: string, tenant: string): string =>
    snapshots.map((snapshot) => snapshot.get(tenant)?.[store]?.length).join(' → ');
  return table(
    ['store', ...OWNERS, 'counting'],
    stores.map(({ name, unit }) => [name, ...OWNERS.map((owner) => counts(name, owner)), unit]),
  );
}

export async function seed({ story, aws, stores }: Scene): Promise<Snapshot> {
  story.step(`Seed ${TENANTS.length} tenants into stores that they share`);
  await seedTenants(aws, TENANTS, stores);
  const seeded = await readTenants(aws, OWNERS, stores);
  story.say(
    ...countsTable(stores, seeded),
    '',
    'No key of a person or an avatar holds a tenant id. The catalog links them: memberships → people → avatars.',
    `One person, with an avatar, is a member of both ${SHARERS.join(' and ')}.`,
  );
  return seeded;
}

export async function readBack({ story, aws, stores }: Scene, before: Snapshot, job: JobView): Promise<void> {
  story.step("Read the stores directly, without taking Closeout's word");
  const after = await readTenants(aws, OWNERS, stores);
  story.say(...countsTable(stores, before, after), '');
  checkHoldings(story, before, after);
  checkShared(story, before, after, totalOf(job.resources, 'shared'));

  const logs = await readLogs(new CloudWatchLogsClient(aws));
  const named = logs.some(({ message }) => TENANTS.some((tenant) => new RegExp(`\\b${tenant}\\b`).test(message)));
  story.check(logs.length > 0 && !named, `None of the ${logs.length} lines in CloudWatch Logs names a tenant.`);
}

export function checkHoldings(story: Story, before: Snapshot, after: Snapshot): void {
  const had = countIn(before, CLOSING);
  story.check(had > 0 && countIn(after, CLOSING) === 0, `${CLOSING} is gone: none of its ${had} records is left.`);
  for (const tenant of NEIGHBOURS) {
    const unchanged = isDeepStrictEqual(before.get(tenant), after.get(tenant));
    story.check(unchanged, `${tenant} is unchanged: all ${countIn(before, tenant)} of its records are as they were.`);
  }
}

export function checkShared(story: Story, before: Snapshot, after: Snapshot, countedByJob: number): void {
  const had = countIn(before, SHARED);
  const others = SHARERS.filter((tenant) => tenant !== CLOSING).join(' and ');
  story.check(
    had > 0 && isDeepStrictEqual(before.get(SHARED), after.get(SHARED)),
    `The shared person and their avatar stayed as they were, because ${others} has that person too.`,
  );
  story.check(countedByJob === had, `The job counts those ${had} records as shared.`);
}
