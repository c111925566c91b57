import { inBatches } from '../../../core/batches.js';
import type { Json } from '../../../core/json.js';
import {
  BEYOND_A_SAMPLE,
  type Coverage,
  type CoveragePage,
  type CoverageReport,
  type Search,
} from '../../coverage/coverage.js';
import type { StoreContext } from '../../store.js';
import type { SqlConfig } from '../config.js';
import { Database } from '../database.js';
import type { Dialect } from '../dialect.js';
import { readStructure } from '../silos.js';
import { all, not, type Query, some } from '../sql.js';
import { countRows, readGroups, ruleName } from './cells.js';
import { deniedFindings, nameFindings, ruleFindings, sightingFindings } from './findings.js';
import { type Inventory, inventoryOf, type Unit, unitKey } from './inventory.js';
import { judge, type Page, tallyOf } from './judge.js';
import { Naming } from './naming.js';
import { holdsIdElsewhere, isTenants, planOf, type Scan } from './plan.js';
import { Rules } from './rules.js';
import type { RangeSize } from './searching.js';
import { siloFindings } from './silos.js';
import { emptyTally, isFullSample, type Tally } from './tally.js';
import { isFilled } from './vouching.js';

/** `at` is how far into the unit. `fitting` is the size of range in which the server last had few enough rows to send. */
type Checkpoint = { readonly unit: string; readonly at?: Json; readonly fitting?: number; readonly tally: Tally };

const MAX_PAGE_ROWS = 50_000;
/** The most rows that the server may send at once. */
const MAX_SENT_ROWS = 20_000;
/** PostgreSQL selects at most 1,664 values, so a wider table is read only if it has rows to send. */
const MAX_CELLS_UNCOUNTED = 1000;
/** What judging this many leaves behind is collected young, which keeps the heap small. */
const JUDGED_AT_ONCE = 2500;
const MAX_UNITS_PER_PAGE = 200;
/** Small tables share a page until it has taken this long. */
const PAGE_MS = 5000;

/** Reads one range of a table. Returns how many rows it has, and where the next starts. */
async function readRange(
  scan: Scan,
  unit: Unit,
  at: Json | undefined,
  size: RangeSize,
  page: Page,
): Promise<{ readonly rows: number; readonly next?: Json; readonly fitting?: number }> {
  const { searching, context } = scan;
  const { query, tally } = page;
  const range = await searching.range(query, unit.members, at, size);
  if (!range) return { rows: 0 };
  const plan = planOf(scan, unit.table, unit.name);
  const { rules, isSent, cells, example } = plan;
  const where = all(range.condition, unit.condition);
  const tests = rules.flatMap((rule, n) => [
    all(isTenants(scan, rule), not(some(rules.slice(0, n).map((earlier) => isTenants(scan, earlier))))),
    rules.some(({ where }) => where.length > 0) ? isFilled(rule) : some([]),
    rule.type === 'link' && !tally.rules[ruleName(rule)]?.isBorneOut ? all(isFilled(rule), not(isSent)) : some([]),
  ]);
  const elsewhere = rules.some(({ type }) => type === 'tenant') ? holdsIdElsewhere(scan, plan) : some([]);
  const reading = { from: unit.from, where: all(where, isSent), cells, example };
  // Where no rule names an owner, finding the rows to send is most of the work, so they are not counted first.
  const isSearchedOnce = rules.every(({ type }) => type === 'link') && cells.size <= MAX_CELLS_UNCOUNTED;
  const early = isSearchedOnce ? await readGroups(query, { ...reading, limit: MAX_SENT_ROWS + 1 }) : undefined;
  const known = early?.reduce((sum, { count }) => sum + count, 0) ?? Infinity;
  const isCounted = known > MAX_SENT_ROWS;
  const [rows = 0, counted = 0, heldElsewhere, ...counts] = await countRows(query, unit.from, where, [
    all(),
    isCounted ? isSent : some([]),
    elsewhere,
    ...tests,
  ]);
  const sent = isCounted ? counted : known;
  const fitting = Math.floor(((size.isFirm ? size.rows : rows) * MAX_SENT_ROWS * 0.8) / sent);
  if (sent > MAX_SENT_ROWS && fitting > 0) return readRange(scan, unit, at, { rows: fitting, isFirm: true }, page);

  tally.items += rows;
  if (rules.length === 0) tally.declared += rows;
  const isErased = !rules.some(({ resource }) => context.peers[resource]?.retain || context.spared.includes(resource));
  for (const [n, rule] of rules.entries()) {
    const [own, filled, accounted] = counts.slice(3 * n);
    if (own && isErased) tally.own[rule.resource] = (tally.own[rule.resource] ?? 0) + own;
    if (filled) tallyOf(tally, rule).isFilled = true;
    if (own) tallyOf(tally, rule).hasOwn = true;
    if (heldElsewhere && rule.type === 'tenant') tallyOf(tally, rule).isIdElsewhere = true;
    if (accounted) tallyOf(tally, rule).isBorneOut = true;
  }
  const groups = isCounted && sent > 0 ? await readGroups(query, reading) : (early ?? []);
  for (const batch of inBatches(groups, JUDGED_AT_ONCE)) await judge(scan, plan, batch, page);
  return { rows, next: range.next, fitting: fitting < MAX_PAGE_ROWS ? fitting : undefined };
}

async function reportOf(scan: Scan, inventory: Inventory, { query, tally }: Page): Promise<CoverageReport> {
  const strays = (await scan.searching.strays?.(query, scan.schema)) ?? [];
  const findings = [
    ...sightingFindings(scan, tally),
    ...(await ruleFindings(scan, query, tally)),
    ...(await nameFindings(scan, query, inventory)),
    ...(await siloFindings(scan, query, tally)),
    ...deniedFindings(scan, inventory.denied),
    ...strays.filter(({ match }) => !scan.context.isDeclared(match)),
  ];
  const { items, own, declared, ownerless, sightings, isUntraced } = tally;
  const isSampled = sightings.some(({ linked }) => linked && isFullSample(linked.values));
  const notSearched = [
    ...inventory.notSearched,
    ...(isUntraced ? ['rows whose links were too long or too many to follow'] : []),
    ...(isSampled ? [BEYOND_A_SAMPLE] : []),
  ];
  return { findings, items, own, declared, ownerless, notSearched, hasStructure: true };
}

/** A page takes as many small tables as it has room for, and ends with any range that leaves more of its table. */
async function readPage(
  scan: Scan,
  inventory: Inventory,
  from: Checkpoint,
  most: number,
  page: Page,
): Promise<CoveragePage> {
  const { clock } = scan.context;
  const started = clock.monotonic();
  let reads = 0;
  for (const [n, unit] of inventory.units.filter((each) => unitKey(each) >= from.unit).entries()) {
    const here = { unit: unitKey(unit), tally: page.tally };
    const isFull = reads >= most / 2 || n === MAX_UNITS_PER_PAGE || clock.monotonic() - started > PAGE_MS;
    if (n > 0 && isFull) return { reads, next: here };
    const { at, fitting: last }: Partial<Checkpoint> = here.unit === from.unit ? from : {};
    const size = { rows: Math.min(most - reads, last || most), isFirm: Boolean(last) };
    const { rows, next, fitting } = await readRange(scan, unit, at, size, page);
    reads += rows;
    if (next !== undefined) return { reads, next: { ...here, at: next, ...(fitting && { fitting }) } };
  }
  return { reads, report: await reportOf(scan, inventory, page) };
}

/** Reads every catalogued and declared table of one database. */
export function sqlCoverage(dialect: Dialect, context: StoreContext<SqlConfig>, search: Search): Coverage {
  const database = new Database(dialect, context, 'inspect');
  let known: readonly [Scan, Inventory] | undefined;

  async function learn(query: Query): Promise<readonly [Scan, Inventory]> {
    const schema = await readStructure(dialect, query, context);
    const rules = new Rules(context, schema, search.ids.length > 0);
    const naming = new Naming(search, rules, schema);
    const scan = { context, search, dialect, searching: dialect.searching, schema, rules, naming };
    return [scan, inventoryOf(scan)];
  }

  return {
    page: (cursor, limit, signal) =>
      database
        .read(signal, async (query) => {
          await dialect.requireCurrent(query);
          if (!known || cursor === undefined) known = await learn(query);
          const from = structuredClone(cursor as Checkpoint | undefined) ?? { unit: '', tally: emptyTally() };
          return readPage(...known, from, Math.min(limit, MAX_PAGE_ROWS), { query, tally: from.tally, signal });
        })
        .catch((error: unknown) => {
          // The schema may have changed.
          known = undefined;
          throw error;
        }),
    close: () => database.close(),
  };
}
