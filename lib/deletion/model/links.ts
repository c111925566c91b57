import type { Catalog, Link, LinkUse } from '../../catalog/catalog.js';
import { ID_RULES } from '../../core/tenant-id.js';
import type { LinkState } from '../../tasks/evidence.js';
import type { Task } from '../../tasks/task.js';
import type { Run } from '../../tasks/values/pages.js';
import type { Job } from './job.js';

/** The task that refreshes a job's links, and the one for resources that the deployed catalog has added. */
export function linksTaskId(added: true | undefined): string {
  return added ? 'LINKS#added' : 'LINKS#job';
}

/** The task that collects the values by which users are found at the freeze. */
export const FREEZE_LINKS_TASK = 'LINKS#freeze';

/** The task that records which pages of values the job needs, and how far the others have been deleted. */
export function pagesTask(tasks: ReadonlyMap<string, Task>): Task | undefined {
  return tasks.get(linksTaskId(undefined)) ?? tasks.get(linksTaskId(true)) ?? tasks.get(FREEZE_LINKS_TASK);
}

/** Pages are deleted once each time that the job comes to rest. */
export function cleanupOccasion({ stage, round }: Job): string {
  return `${stage.name} ${round}`;
}

/** The sort key from which a job at rest still has pages to delete, if it has any. */
export function cleanupFrom(job: Job, tasks: ReadonlyMap<string, Task>): string | undefined {
  const task = job.stage.name === 'waiting' ? undefined : pagesTask(tasks);
  return task && (task.cleanup?.for === cleanupOccasion(job) ? task.cleanup.from : '0');
}

export const NO_LINKS: LinkState = { found: {}, shared: {} };

type Linked = Pick<Catalog, 'links' | 'linkUses'>;

export function usesOf({ linkUses }: Linked, resource: string): LinkUse[] {
  return linkUses.filter((use) => use.resource === resource);
}

/** By resource, the fields that links read. */
export function linkedFieldsOf({ links }: Linked): Record<string, string[]> {
  const fields: Record<string, string[]> = {};
  for (const { resource, field } of links) if (field) fields[resource] = [...(fields[resource] ?? []), field];
  return fields;
}

/** The stores that have a linked resource. A task in one may need the values of any resource there. */
export function linkedStores({ targets, linkUses }: Catalog): Set<string> {
  const linked = new Set(linkUses.map(({ resource }) => resource));
  return new Set(targets.filter(({ resource }) => linked.has(resource)).map(({ store }) => store));
}

export function linksInto({ links, linkUses }: Linked, place: string | undefined): Link[] {
  const ids = new Set(linkUses.filter((use) => place && use.place === place).map(({ link }) => link));
  return links.filter(({ id }) => ids.has(id));
}

export function runsOf({ found, shared }: LinkState): Run[] {
  return [...Object.values(found), ...Object.values(shared)].flatMap((runs) => runs ?? []);
}

/** The job's `linkedLate`, with these resources and all that are found by way of them. */
export function withLinkedLate(job: Job, { links, linkUses }: Linked, resources: readonly string[]): Job['linkedLate'] {
  const late = new Set(resources);
  for (const source of late) {
    const ids = links.filter(({ resource }) => resource === source).map(({ id }) => id);
    for (const { resource, link } of linkUses) if (ids.includes(link)) late.add(resource);
  }
  return late.size > 0 ? [...new Set([...(job.linkedLate ?? []), ...late])] : job.linkedLate;
}

/** Why the resource's values cannot be trusted: a source that they, or the test of sharing, rest on was not read. */
export function linkProblem(catalog: Linked, state: LinkState, resource: string): string | undefined {
  if (state.unsafe?.includes(resource)) {
    return `A linked value in the prefix of ${resource} could reach other tenants' data. Each must be ${ID_RULES.text.description}. Link an exact key; or, if erasing has not begun, fix the source item and resume the job.`;
  }
  const { unreadable } = state;
  if (!unreadable) return undefined;
  const id = [...linksNeededBy(catalog, [{ resource }])].find((each) => unreadable[each]);
  const link = catalog.links.find((each) => each.id === id);
  return link && `${resource} is found by way of ${link.resource}, which cannot be read: ${unreadable[link.id]}`;
}

/** The ids of the links on which these resources' values, and the test of their sharing, rest. */
export function linksNeededBy(catalog: Linked, targets: readonly { readonly resource: string }[]): Set<string> {
  const idsInto = (place: string | undefined): string[] => linksInto(catalog, place).map(({ id }) => id);
  const uses = targets.flatMap(({ resource }) => usesOf(catalog, resource));
  const needed = new Set(uses.flatMap(({ link, place }) => [link, ...idsInto(place)]));
  for (const id of needed) {
    const link = catalog.links.find((each) => each.id === id) as Link;
    for (const more of [...link.inputs, ...link.dependsOn.flatMap(idsInto)]) if (more) needed.add(more);
  }
  return needed;
}
