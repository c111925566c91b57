import { outlives } from './kind.js';
import type { Layout } from './layout.js';
import { type ForeignKey, overlap } from './schema.js';
import { stagesOf } from './stages.js';
import type { Resource } from './ways.js';

/** One resource, or several whose foreign keys form a cycle. */
export interface Stage {
  readonly members: readonly Resource[];
  /** All that point at its members' rows. */
  readonly foreignKeys: readonly ForeignKey[];
  /** Those that also start from them. */
  readonly cycle: readonly ForeignKey[];
}

/** Whether the resource finds its rows by the referring columns alone, and so leaves no reference behind. */
function detachesAll(layout: Layout, { child }: ForeignKey, detacher: Resource): boolean {
  const { where, anyOf, column, through } = detacher.config;
  if (where || anyOf || detacher.table !== child.table) return false;
  const names = through ? layout.waysOf(detacher).flatMap(({ columns }) => columns.map(({ name }) => name)) : [column];
  return child.columns.every(({ name }) => names.includes(name));
}

/** The other resources that must be erased, or overwritten, before this one's rows can be deleted. */
export function referrersBefore(layout: Layout, resource: Resource): Resource[] {
  if (resource.config.set) return [];
  const referrers = layout.foreignKeysTo(resource.table).flatMap((key) => {
    const detachers = layout.detachersOf(key);
    if (detachers.some((detacher) => detachesAll(layout, key, detacher))) return detachers;
    return [...detachers, ...layout.resourcesIn(key.child).filter(({ config }) => !config.set)];
  });
  return [...new Set(referrers)].filter((other) => other !== resource && !outlives(other.config, resource.config));
}

function stageOf(layout: Layout, members: readonly Resource[]): Stage {
  const deleting = members.filter(({ config }) => !config.set);
  const foreignKeys = [...new Set(deleting.flatMap(({ table }) => layout.foreignKeysTo(table)))];
  const cycle = foreignKeys.filter(({ child }) => deleting.some(({ table }) => overlap(table, child)));
  return { members, foreignKeys, cycle };
}

/** The members in the order of erasure: each after those that refer to it, and after its own `after`. */
export function planOf(layout: Layout, members: readonly Resource[]): Stage[] {
  const waitsFor = (resource: Resource): Resource[] => {
    const { after = [], derivedFrom = [] } = resource.config;
    const named = members.filter(({ name }) => after.includes(name) || derivedFrom.includes(name));
    return [...named, ...referrersBefore(layout, resource)];
  };
  return stagesOf(members, waitsFor).flatMap((group) => {
    // One statement cannot both update and delete a row.
    const overwriting = group.filter(({ config }) => config.set).map((member) => [member]);
    const deleting = group.filter(({ config }) => !config.set);
    return [...overwriting, ...(deleting.length > 0 ? [deleting] : [])].map((each) => stageOf(layout, each));
  });
}
