import type { Cursor } from '../store.js';
import { blaming } from './blame.js';
import { PAGE_ROWS } from './dialect.js';
import { DEFAULT_RATE } from './kind.js';
import type { Layout } from './layout.js';
import { listOf, memberSweep } from './members.js';
import { isPending } from './overwrite.js';
import { type Member, planOf, type Stage } from './plan.js';
import { requireErasable } from './safeguards.js';
import type { Position, Search } from './scan.js';
import { type ForeignKey, overlap } from './schema.js';
import { siloSweep } from './silos.js';
import { Stride } from './stride.js';
import type { Sweep } from './sweep.js';
import type { Way } from './ways.js';

/** One scan of a pass. */
export interface Leg {
  readonly stage: Stage;
  readonly way: Way;
  readonly stride: Stride;
  /** How much of its stride one row takes. */
  readonly cost: number;
  /** The most rows a second. */
  readonly rate: number;
  /** Its rows can be listed before those of the legs that it follows are erased, and share their transaction. */
  readonly joins: boolean;
}

/** The whole pass of a resource with `schema` or `member`. */
export interface SweptLeg {
  readonly member: Member;
  readonly sweep: Sweep;
}

export type Checkpoint = {
  readonly resource?: string;
  readonly way?: number;
  readonly at?: Position;
  /** It ends with its leg, and another cursor carries on from there. */
  readonly isPart?: true;
};

const SMALLEST_PAGE = 100;
/** What a transaction may take on where each row is one lookup, and one more for each foreign key to check. */
const LOOKUPS = { first: 20_000, most: 100_000 };
/** A large value is freed piece by piece, and so much of it takes as long as a lookup. */
const BYTES_PER_LOOKUP = 4096;

const hasTriggers = ({ members }: Stage): boolean => members.some(({ config }) => config.allowTriggers?.length);

/** Erasing its rows changes no others, and moves none. */
const onlyDeletes = (stage: Stage): boolean => !hasTriggers(stage) && !stage.members.some(({ config }) => config.set);

/** Several workers can erase it at once. A trigger might have them all wait for one row, such as a counter. */
export const isDivisible = ({ stage }: Leg): boolean => stage.cycle.length === 0 && !hasTriggers(stage);

function hasIndex({ child: { family, columns } }: ForeignKey): boolean {
  const leads = (names: readonly (string | null)[]): boolean =>
    columns.every(({ name }) => names.slice(0, columns.length).includes(name));
  return family.every(
    ({ kind, indexes }) => kind === 'partitioned' || indexes.some((index) => !index.isSpecial && leads(index.columns)),
  );
}

/** Where a row may cost any amount, what suited other tables says nothing, and a stride starts at its smallest. */
function paceOf(stage: Stage, shared: Stride): Pick<Leg, 'stride' | 'cost'> {
  if (!onlyDeletes(stage) || !stage.foreignKeys.every(hasIndex)) {
    return { stride: new Stride(SMALLEST_PAGE, PAGE_ROWS), cost: 1 };
  }
  const lookups = stage.foreignKeys.reduce((sum, { child }) => sum + child.family.length, 1);
  const tables = stage.members.flatMap(({ table }) => table.family);
  const rowBytes = tables.reduce((most, table) => Math.max(most, table.rowBytes), 0);
  return { stride: shared, cost: lookups + Math.floor(rowBytes / BYTES_PER_LOOKUP) };
}

/** The scans of a pass, in order. Throws unless every member can be erased. */
export function legsOf(layout: Layout): (Leg | SweptLeg)[] {
  const members = layout.context.members.map((name) => layout.silo(name) ?? layout.resource(name));
  for (const member of members.filter((each) => 'table' in each)) {
    try {
      (member.config.member ? listOf : requireErasable)(layout, member);
    } catch (error) {
      blaming(member.name)(error);
    }
  }
  /** The stages since the last that could not join those before it. */
  let joined: Stage[] = [];
  const shared = new Stride(SMALLEST_PAGE, LOOKUPS.most, LOOKUPS.first);
  return planOf(layout, members).flatMap((stage): (Leg | SweptLeg)[] => {
    if (!('members' in stage)) {
      joined = [];
      const sweep = 'table' in stage ? memberSweep(layout, stage) : siloSweep(layout.dialect, layout.context, stage);
      return [{ member: stage, sweep }];
    }
    const isPlain = onlyDeletes(stage) && stage.cycle.length === 0;
    const sharesRows = ({ members }: Stage): boolean =>
      members.some((earlier) => stage.members.some(({ table }) => overlap(table, earlier.table)));
    const joins = isPlain && joined.length > 0 && !joined.some(sharesRows);
    joined = isPlain ? [...(joins ? joined : []), stage] : [];
    const pace = paceOf(stage, shared);
    const rate = Math.min(...stage.members.map(({ config }) => config.ratePerSecond ?? DEFAULT_RATE));
    const ways = stage.members.flatMap((member) => layout.waysOf(member));
    return ways.map((way, n) => ({ ...pace, stage, way, rate, joins: n === 0 ? joins : isPlain }));
  });
}

/** The most rows that one transaction may take on now. */
export const strideIn = ({ stride, cost }: Leg): number => Math.max(SMALLEST_PAGE, Math.floor(stride.size / cost));

export function nameOf(leg: Leg | SweptLeg): { readonly resource: string; readonly way: number } {
  return 'way' in leg ? { resource: leg.way.resource.name, way: leg.way.index } : { resource: leg.member.name, way: 0 };
}

/** The position of the cursor's leg, or -1. */
export function legAt(legs: readonly (Leg | SweptLeg)[], cursor: Cursor | undefined): number {
  const { resource, way } = (cursor ?? {}) as Checkpoint;
  return legs.findIndex((leg) => nameOf(leg).resource === resource && nameOf(leg).way === way);
}

/** Finds the rows that a way has yet to erase. */
export function searchOf(layout: Layout, way: Way): Search {
  return { lookup: way, values: layout.valuesOf(way, 'own'), filter: isPending(way.resource) };
}
