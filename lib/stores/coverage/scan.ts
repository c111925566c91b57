import type { Json } from '../../core/json.js';
import type { CommonConfig } from '../kind.js';
import { linkIn } from '../shared/template.js';
import type { StoreContext } from '../store.js';
import { noteId } from './affixes.js';
import type { Coverage, Search } from './coverage.js';
import { type Fit, fitterOf, keepsItem, textsOf } from './fits.js';
import type { Item, ItemSource, Rule } from './items.js';
import { confirmed } from './mentions.js';
import { noteSets } from './missing-sets.js';
import { nearMissOf } from './near-misses.js';
import { reportOf } from './report.js';
import { type Hit, Searcher } from './search.js';
import { exampleOf, isBare, linkedName, shapeNamer, shapeOf } from './shapes.js';
import { type Judged, linkStates, standingOf } from './standing.js';
import { abridged, suggestionFor } from './suggest.js';
import { count, emptyTally, remember, type Sample, type Tally } from './tally.js';
import { tokenFinder } from './tokens.js';

type Context = Pick<StoreContext<CommonConfig>, 'subject' | 'tenantIds' | 'links' | 'isDeclared'>;
type ScanCursor = { readonly from?: Json; readonly tally: Tally };

const MAX_IDS = 20;
const MAX_LONGER_IDS = 100;
const MAX_KEPT_SHAPES = 50;
/** CloudFormation's name for a resource that states none: its stack, its logical id, and random characters. */
const NAMED_BY_STACK = /^(.+)-[a-z\d]+-[a-z\d]{12,13}$/;

const linksOf = ({ fits }: Judged): Fit[] => fits.filter((fit) => fit.linked !== undefined && !keepsItem(fit.rule));

function samplesOf(judged: Judged): Sample[] {
  return linksOf(judged).map(({ rule: { resource, way = 0 }, linked = '' }) => ({ resource, way, values: [linked] }));
}

/** Accounts for a store's items, and searches them, a page at a time. */
class Scanner {
  readonly source: ItemSource;
  readonly rules: readonly Rule[];
  readonly search: Search;
  private readonly context: Context;
  private readonly fitters: readonly ((item: Item) => Fit | undefined)[];
  private readonly nearMisses: readonly ((judged: Judged) => boolean)[];
  private readonly tested: readonly string[];
  private readonly searcher: Searcher;
  private readonly nameOf: (item: Item) => string;
  private readonly sought: readonly { readonly id: string; readonly find: (text: string) => unknown[] }[];

  constructor(source: ItemSource, rules: readonly Rule[], context: Context, search: Search) {
    this.source = source;
    this.rules = rules;
    this.context = context;
    this.search = search;
    this.fitters = rules.map((rule) => fitterOf(rule, context));
    this.nearMisses = rules.map((rule) => nearMissOf(rule, search.ids, source.namesOnly));
    this.tested = [...new Set(rules.flatMap(({ tests }) => tests.slice(0, 1).map(({ on }) => on)))];
    this.searcher = new Searcher(rules, context, search);
    this.nameOf = source.nameOf ?? shapeNamer(rules, context);
    this.sought = search.ids.map(({ id }) => ({ id, find: tokenFinder(id) }));
  }

  needsFields(item: Item): boolean {
    const fits = this.fitsOf(item);
    const isPlaced = fits.some(({ rule, linked }) => linked === undefined && !keepsItem(rule));
    if (fits.some(({ rule }) => keepsItem(rule) || rule.expects?.length)) return true;
    if (this.sought.length > 0) return !isPlaced || this.isDeclared(item);
    // With no ids to seek, only a rule that tests a field needs any.
    const isTested = this.rules.some(({ tests }) => tests.some(({ on }) => textsOf(item, on).length === 0));
    return !isPlaced && isTested;
  }

  /** Hundreds of jobs may take the same page at once, so verdicts are not held while links are looked up. */
  async take(items: readonly Item[], tally: Tally, signal: AbortSignal): Promise<void> {
    const stateOf = await linkStates(this.linkedAmong(items), this.context.links, signal);
    const judge = (item: Item): Judged => {
      if (this.isDeclared(item)) return { item, fits: [], standing: 'declared', owners: [] };
      const fits = this.fitsOf(item);
      const { standing, owners } = standingOf(fits, stateOf);
      return { item, fits, standing, owners };
    };
    await noteSets(() => items.map(judge), this.rules, this.context, tally, signal);
    const hits: Hit[] = [];
    for (const item of items) {
      const judged = judge(item);
      this.learnFrom(judged, tally);
      if (!judged.item.isContinued) this.account(judged, tally);
      if (!this.goesWithStack(judged.item)) hits.push(...this.searcher.hitsIn(judged));
    }
    this.record(await confirmed(hits, signal), tally);
  }

  private *linkedAmong(items: readonly Item[]): Generator<Fit> {
    const linking = this.fitters.filter((_, n) => this.rules[n]?.tests.some(({ template }) => linkIn(template)));
    for (const fitter of linking) {
      for (const item of items) {
        const fit = fitter(item);
        if (fit) yield fit;
      }
    }
  }

  private goesWithStack({ key }: Item): boolean {
    const [, stack] = (this.source.namesOnly && NAMED_BY_STACK.exec(key.toLowerCase())) || [];
    return this.search.stacks?.some((name) => name.toLowerCase() === stack) ?? false;
  }

  private fitsOf(item: Item): Fit[] {
    let fits: Fit[] = [];
    for (const fitter of this.fitters) {
      const fit = fitter(item);
      // A first `push` reserves room for 17, and most items have one fit.
      if (fit) fits = fits.length === 0 ? [fit] : [...fits, fit];
    }
    return fits;
  }

  /** By its key, or by a field that a locator tests. */
  private isDeclared(item: Item): boolean {
    const declares = (key: string): boolean => this.context.isDeclared(`${this.source.store}:${key}`);
    const { key, fields = [] } = item;
    return declares(key) || fields.some(([on, text]) => this.tested.includes(on) && declares(text));
  }

  private learnFrom(judged: Judged, tally: Tally): void {
    const { item, fits } = judged;
    const noteLonger = (id: string): string | undefined => {
      const around = this.sought.find((each) => id.length > each.id.length && each.find(id).length > 0)?.id;
      if (around !== undefined) remember(tally.longerIds, id.toLowerCase(), MAX_LONGER_IDS);
      return around;
    };
    for (const { rule, ids } of fits) {
      const position = this.rules.indexOf(rule);
      for (const id of ids) {
        remember(tally.ids, id, MAX_IDS);
        if (!rule.member) tally.nearMisses[position] = null;
        const around = noteLonger(id);
        if (!keepsItem(rule)) noteId(tally, position, id, around, item);
      }
      const unseen = tally.unseen[position] ?? rule.expects;
      if (!unseen?.length) continue;
      const names = [...item.keys, ...(item.fields ?? [])].map(([on]) => on);
      tally.unseen[position] = unseen.filter(
        (field) => !names.some((on) => on === field || on.startsWith(`${field}.`)),
      );
    }
    for (const { rule, reading } of this.searcher.membersOf(judged)) {
      reading?.ids.forEach(noteLonger);
      if (reading) tally.nearMisses[this.rules.indexOf(rule)] = null;
    }
    this.nearMisses.forEach((isNearMiss, position) => {
      if (tally.nearMisses[position] === undefined && isNearMiss(judged)) tally.nearMisses[position] = exampleOf(item);
    });
  }

  private account(judged: Judged, tally: Tally): void {
    const { item, fits, standing, owners } = judged;
    const [example, shape] = [() => exampleOf(item), () => shapeOf(item)];
    tally.items++;
    if (standing === 'declared') tally.declared++;
    for (const resource of owners) tally.own[resource] = (tally.own[resource] ?? 0) + 1;
    if (this.source.namesOnly || item.isNameOnly) return;
    if (fits.some(({ rule }) => keepsItem(rule))) remember(tally.kept, this.nameOf(item), MAX_KEPT_SHAPES);
    if (fits.some(({ rule }) => rule.member && rule.tests.length === 0) && isBare(this.nameOf(item))) {
      tally.hasBareHolders = true;
    }

    if (standing === 'unaccounted' && !this.searcher.mayHaveBeenChanged(judged) && !this.searcher.isMarked(judged)) {
      count(tally, { type: standing, name: this.nameOf(item) }, example, () => ({
        shape: shape(),
        first: abridged(item),
      }));
    }
    // After an erase only orphans may be left, and the link was borne out before it.
    const [link] = this.search.hasErased ? [] : linksOf(judged).filter(({ whose }) => whose === 'anyone');
    if (link && (standing === 'linked' || standing === 'shared' || owners.includes(link.rule.resource))) {
      const name = linkedName(link, item);
      const identity = { type: 'linked', name, samples: samplesOf(judged), isBorneOut: standing !== 'linked' } as const;
      count(tally, identity, example, () => ({ shape: shape() }));
    }
  }

  /** An item counts once for each way in which it may be excused, and only once if there is none. */
  private record(hits: readonly Hit[], tally: Tally): void {
    const byItem = new Map<Judged, Hit[]>();
    for (const hit of hits) {
      if (hit.longer?.some((id) => tally.longerIds.includes(id.toLowerCase()))) continue;
      if (!byItem.get(hit.judged)?.push(hit)) byItem.set(hit.judged, [hit]);
    }
    for (const [judged, all] of byItem) {
      const { item, standing } = judged;
      const certain = all.find(({ isTwin }) => isTwin) ?? all.find((hit) => !hit.longer && !hit.unlessNeighbours);
      const distinct = new Map(all.toReversed().map((hit) => [`${hit.longer} ${hit.unlessNeighbours}`, hit]));
      for (const { mention, isTwin, longer, unlessNeighbours } of certain ? [certain] : distinct.values()) {
        const samples = unlessNeighbours ? samplesOf(judged) : undefined;
        count(
          tally,
          { type: isTwin ? 'case' : 'mention', name: this.nameOf(item), longer, samples },
          () => exampleOf(item),
          () => ({
            shape: shapeOf(item, mention),
            seen: { on: mention.on.slice(0, 100), placeholder: mention.placeholder, standing },
            suggestion: suggestionFor(this.source, item, mention),
          }),
        );
      }
    }
  }
}

/** The coverage of a store of keys, objects or documents. */
export function scanItems(source: ItemSource, context: Context, search: Search): Coverage {
  let scanner: Scanner | undefined;
  return {
    async page(cursor, limit, signal) {
      const { from, tally } = structuredClone(cursor as ScanCursor | undefined) ?? { tally: emptyTally() };
      const rules = scanner?.rules ?? (await source.rules(signal));
      const scan = scanner ?? new Scanner(source, rules, context, search);
      scanner = scan;
      const page = await source.page(from, { limit, needsFields: (item) => scan.needsFields(item) }, signal);
      const { items, reads = items.length, next } = page;
      await scan.take(items, tally, signal);
      if (next !== undefined) return { reads, next: { from: next, tally } };
      return { reads, report: reportOf({ source, rules, search, tally }) };
    },
    close: () => source.close(),
  };
}
