// Not all of a tenant's items are deleted: some are anonymised, and some stay because they are shared.
import type { JobView, ResourceView } from '../../lib/deletion/queries/view.js';

export type Counts = Pick<ResourceView, 'deleted' | 'anonymised' | 'shared'>;

export function formatCount(count: number): string {
  return count.toLocaleString('en-US');
}

export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function totalOf<Field extends string>(
  resources: readonly Partial<Record<NoInfer<Field>, number>>[],
  field: Field,
): number {
  return resources.reduce((sum, resource) => sum + (resource[field] ?? 0), 0);
}

/** A resource under `set` has this count from the start, even while it is 0. */
export function anonymises({ anonymised }: Counts): boolean {
  return anonymised !== undefined;
}

/** Such as "3 deleted" or "3 anonymised". */
export function workDone({ deleted, anonymised }: Counts): string {
  return anonymised === undefined ? `${formatCount(deleted)} deleted` : `${formatCount(anonymised)} anonymised`;
}

export function sharedItemsStay(count: number): string {
  const [stay, them] = count === 1 ? ['stays', 'it'] : ['stay', 'them'];
  return `${counted(count, 'item')} ${stay}, because another tenant has ${them} too`;
}

/** What a resource keeps, for a table's cell. It is empty for most. */
export function whatStays({ anonymised, shared }: Counts): string {
  return [
    anonymised !== undefined && `${formatCount(anonymised)} anonymised`,
    shared && `${formatCount(shared)} shared`,
  ]
    .filter(Boolean)
    .join(', ');
}

/** Explains the cells of `whatStays`. */
export function whatStaysNotes(resources: readonly Counts[]): string[] {
  const [shared, anonymised] = [totalOf(resources, 'shared'), totalOf(resources, 'anonymised')];
  return [
    ...(shared > 0 ? [`Shared: ${sharedItemsStay(shared)}.`] : []),
    ...(anonymised > 0 ? [`Anonymised: ${counted(anonymised, 'item')} kept, with some fields overwritten.`] : []),
  ];
}

/** The API's states do not tell `set` from erasing, or say what the job's own state makes of them. */
export function stateLabel(resource: ResourceView, job: Pick<JobView, 'state' | 'reason' | 'erasing'>): string {
  const { state } = resource;
  if (state === 'present' || (state === 'stopped' && job.reason === 'came-back')) return 'holds data';
  if (state === 'pending' && job.state === 'CANCELLED') return 'not erased';
  if (state === 'erasing' && job.reason && !job.erasing) return 'waiting';
  if (!anonymises(resource)) return state;
  return state === 'erasing' ? 'anonymising' : state === 'erased' ? 'anonymised' : state;
}

/** The verifier's `absent` means that nothing is left to do, which is less than that nothing is left. */
export function findingLabel(resource: ResourceView): string | undefined {
  const { lastFinding } = resource.evidence;
  if (lastFinding !== 'absent') return lastFinding;
  if (anonymises(resource)) return 'anonymised';
  return resource.shared ? 'only shared' : lastFinding;
}

/** What to call these resources once their work is done. */
export function doneLabel(resources: readonly Counts[]): string {
  if (!resources.some(anonymises)) return 'erased';
  return resources.every(anonymises) ? 'anonymised' : 'erased or anonymised';
}
