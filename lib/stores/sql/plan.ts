import { outlives } from './config.js';
import type { Layout } from './layout.js';
import { type ForeignKey, overlap } from './schema.js';
import type { Silo } from './silos.js';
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

export type Member = Resource | Silo;

const deletesRows = (member: Member): member is Resource =>
  'table' in member && !member.config.set && member.config.member === undefined;

/** Whether the resource finds its rows by the referring columns alone, and so leaves no reference behind. */
function detachesAll(layout: Layout, { child }: ForeignKey, detacher: Resource): boolean {
  const { where, anyOf, column, through } = detacher.config;
  if (where || anyOf || detacher.table !== child.table) return false;
  const names = through ? layout.waysOf(detacher).flatMap(({ columns }) => columns.map(({ name }) => name)) : [column];
  return child.columns.every(({ name }) => names.includes(name));
}

/** The other resources that must be erased, or overwritten, before this one's rows can be deleted. */
export function referrersBefore(layout: Layout, resource: Resource): Member[] {
  if (resource.config.set || resource.config.member) return [];
  const referrers = layout.foreignKeysTo(resource.table).flatMap((key): Member[] => {
    const silo = layout.schema.silos.get(key.child.table.schema);
    if (silo) return layout.silos.filter(({ name }) => name === silo.name);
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

/**
 * The members in the order of erasure: each after those that refer to it, and after its own `after`. One with `schema`
 * or `member` needs no stage, and stands for itself.
 */
export function planOf(layout: Layout, members: readonly Member[]): (Stage | Member)[] {
  const waitsFor = (member: Member): Member[] => {
    const { after = [], derivedFrom = [] } = member.config;
    const named = members.filter(({ name }) => after.includes(name) || derivedFrom.includes(name));
    return [...named, ...('table' in member ? referrersBefore(layout, member) : [])];
  };
  // The eraser may not own a schema, which nothing shows until it tries, so schemas come as early as they can.
  const silosFirst = members.toSorted((a, b) => Number('table' in a) - Number('table' in b));
  return stagesOf(silosFirst, waitsFor).flatMap((group) => {
    const deleting = group.filter(deletesRows);
    // One statement cannot both update and delete a row.
    const alone = group
      .filter((member) => !deleting.some((each) => each === member))
      .map((member) => ('table' in member && member.config.set ? stageOf(layout, [member]) : member));
    return deleting.length > 0 ? [...alone, stageOf(layout, deleting)] : alone;
  });
}
