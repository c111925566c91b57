import { sharedPrefix } from '../shared/template.js';
import type { Search } from './coverage.js';
import { textsOf } from './fits.js';
import type { Field, Item, Rule } from './items.js';
import { type Mention, mentionFinder } from './mentions.js';
import { type Reading, readerOf, type Tenancy } from './reading.js';
import type { Judged } from './standing.js';
import { longerIdsAround } from './tokens.js';

/** A mention that blocks, unless it is excused later. */
export interface Hit {
  readonly judged: Judged;
  readonly mention: Mention;
  /** A locator reads it as a tenant's id that differs from this tenant's only in letter case. */
  readonly isTwin: boolean;
  /** The longer ids that it may be part of. */
  readonly longer?: string[];
  /** It is no finding if the item turns out to be a neighbour's. */
  readonly unlessNeighbours: boolean;
}

function isInside({ text, span }: Mention, part: string): boolean {
  const at = text.toLowerCase().indexOf(part.toLowerCase(), Math.max(0, span.end - part.length));
  return at >= 0 && at <= span.start;
}

/** Applies the rules for which mentions block, by whose the item is and where in it they are. */
export class Searcher {
  private readonly search: Search;
  private readonly find: ReturnType<typeof mentionFinder>;
  private readonly members: ReadonlyMap<Rule, (text: string) => Reading | undefined>;
  private readonly sought: ReadonlySet<string>;
  /** After an erase, an item that fits nothing may be one that this rule has changed. */
  private readonly changing: readonly Rule[];

  constructor(rules: readonly Rule[], tenancy: Tenancy, search: Search) {
    this.search = search;
    this.find = mentionFinder(search);
    this.sought = new Set(search.ids.map(({ id }) => id.toLowerCase()));
    this.members = new Map(
      rules.flatMap((rule) => (rule.member ? [[rule, readerOf({ ...rule.member, match: 'exact' }, tenancy)]] : [])),
    );
    this.changing = rules.filter(({ member, tests, isOverwritten }) => isOverwritten || (member && tests.length === 0));
  }

  mayHaveBeenChanged({ item, standing }: Judged): boolean {
    if (!this.search.hasErased || standing !== 'unaccounted') return false;
    return this.changing.some((rule) => mayHaveChanged(rule, item));
  }

  /** Any tenant's job has overwritten it, and may have cleared the field that found it. */
  isMarked({ item }: Judged): boolean {
    return this.changing.some((rule) => rule.leavesMark && mayHaveChanged(rule, item));
  }

  /** How the rules with `member` read each member of the item's sets. */
  membersOf({ item, fits }: Judged): { readonly rule: Rule; readonly field: Field; readonly reading?: Reading }[] {
    if (this.members.size === 0) return [];
    return fits.flatMap(({ rule }) => {
      const [read, on] = [this.members.get(rule), rule.member?.on ?? ''];
      return read ? textsOf(item, on).map((text) => ({ rule, field: [on, text] as const, reading: read(text) })) : [];
    });
  }

  hitsIn(judged: Judged): Hit[] {
    const { item, fits, standing } = judged;
    if (this.sought.size === 0 || standing === 'own' || standing === 'left') return [];
    const members = this.membersOf(judged);
    const inKeys = item.isContinued ? [] : this.mentionsInKeys(judged, members);
    const inFields = this.mentionsInFields(judged, members);
    // Nearly every item ends here.
    const mayBeTwin = members.length > 0 || fits.some(({ ids }) => ids.some((id) => this.sought.has(id.toLowerCase())));
    if (inKeys.length === 0 && inFields.length === 0 && !mayBeTwin) return [];
    const ids = [...fits, ...members.flatMap(({ reading }) => reading ?? [])].flatMap((each) =>
      each.whose === 'other' ? each.ids : [],
    );
    const twin = ids.find((id) => this.sought.has(id.toLowerCase()));
    const toHit = (mention: Mention, isKey: boolean): Hit => {
      const { text, span, link, namesOwner } = mention;
      const longer = link ? [] : longerIdsAround(text, span);
      const isTwin = text.slice(span.start, span.end) === twin && mention.isRespelt === true;
      const isInValue = longer.length > 0 && fits.some(({ linked }) => linked && isInside(mention, linked));
      const unlessNeighbours = standing === 'linked' && (isKey ? isInValue : !namesOwner);
      return { judged, mention, isTwin, longer: longer.length > 0 && !isTwin ? longer : undefined, unlessNeighbours };
    };
    // Inside a neighbour's item, `ORG#7` may be one of its own organisations. A bare `{tenant}/` shows no owner.
    const hasOwner = fits.some(({ rule }) =>
      rule.tests.some(({ on, template }) => sharedPrefix(template) || !textsOf(item, on).includes(item.key)),
    );
    const isExplained = (mention: Mention): boolean =>
      (mention.isLikely === true && hasOwner) ||
      ids.some((id) => id.length > mention.span.end - mention.span.start && isInside(mention, id)) ||
      (standing === 'shared' && fits.some(({ linked }) => linked && isInside(mention, linked))) ||
      // A locator has read this very text as the tenant's, and `set` or `member` deals with it.
      members.some(({ field: [on, text], reading }) => on === mention.on && text === mention.text && isOwn(reading));

    const hits = [
      ...inKeys.filter((each) => !isExplained(each)).map((each) => toHit(each, true)),
      ...inFields.filter((each) => !isExplained(each)).map((each) => toHit(each, false)),
    ];
    return twin && !hits.some(({ isTwin }) => isTwin) ? [...this.twinIn(judged, twin), ...hits] : hits;
  }

  /** A locator may test an ordinary field, or read an id that is too common to be sought. */
  private twinIn(judged: Judged, twin: string): Hit[] {
    const { keys, fields = [] } = judged.item;
    const { id, placeholder, isCommon } =
      this.search.ids.find((each) => each.id.toLowerCase() === twin.toLowerCase()) ?? {};
    const [on, text] = [...keys, ...fields].find(([, each]) => each.includes(twin)) ?? [];
    // In the same spelling, it is read by a locator for another of the tenant's ids. A number may be both.
    if ((id === twin && isCommon) || !placeholder || on === undefined || text === undefined) return [];
    const span = { start: text.indexOf(twin), end: text.indexOf(twin) + twin.length };
    return [{ judged, mention: { on, text, span, placeholder }, isTwin: id !== twin, unlessNeighbours: false }];
  }

  /** An item that stays may have the id in a longer word, as in `bob@acme.com`. A key that it is all of places the item. */
  private mentionsInKeys(judged: Judged, members: ReturnType<Searcher['membersOf']>): Mention[] {
    const { item, standing } = judged;
    const { hasErased } = this.search;
    const changers = hasErased ? this.changing.filter((rule) => mayHaveChanged(rule, item)) : [];
    // A `set` has cleared the field that found it, and until then any of its keys could hold the id.
    if (standing === 'unaccounted' && changers.some(({ isOverwritten }) => isOverwritten)) return [];
    const stays = changers.length > 0 || members.some(({ reading }) => hasErased || isOwn(reading));
    const found = this.find(item.keys, true);
    return stays ? found.filter(({ link, text, span }) => link || longerIdsAround(text, span).length === 0) : found;
  }

  private mentionsInFields(judged: Judged, members: ReturnType<Searcher['membersOf']>): Mention[] {
    const { item, fits, standing } = judged;
    if (members.length === 0 && !item.fields) return [];
    const inSets = (): Mention[] =>
      this.find(
        members.map(({ field }) => field),
        false,
      );
    if (standing === 'shared' || standing === 'neighbour')
      return [...inSets(), ...this.find(fieldsOf(item), false).filter(namesOwner)];
    // An item that stays may keep the id outside its set. After an erase, nothing shows that the tenant was a member.
    const isSharedSet = fits.some(({ rule }) => rule.member && rule.tests.length > 0);
    // If an item that its key places has no such set, the set's name may be misspelt.
    if (isSharedSet && members.length === 0 && !this.search.hasErased) return this.find(fieldsOf(item), false);
    const wasMember = members.some(({ reading }) => isOwn(reading)) || (this.search.hasErased && members.length > 0);
    if (standing !== 'declared' && (isSharedSet || wasMember)) return inSets();
    if (standing === 'kept' && members.length === 0) return this.find(fieldsOf(item), false).filter(namesOwner);
    return this.mayHaveBeenChanged(judged) ? [] : this.find(fieldsOf(item), false);
  }
}

const fieldsOf = ({ fields = [] }: Item): readonly Field[] => fields;
const mayHaveChanged = (rule: Rule, item: Item): boolean =>
  rule.appliesTo?.(item) !== false && (rule.isOverwritten?.(item) ?? true);
const namesOwner = (mention: Mention): boolean => mention.namesOwner === true;
/** A member that holds a link is the inspector's to find. */
const isOwn = (reading: Reading | undefined): boolean => reading !== undefined && reading.whose !== 'other';
