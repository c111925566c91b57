import type { LinkedValues } from '../links.js';
import { type Fit, keepsItem } from './fits.js';
import type { Item, Rule } from './items.js';

/** Whose an item is, by the catalog. */
export type Standing =
  /** `noTenantData` declares it. */
  | 'declared'
  /** A locator gives it to the tenant. */
  | 'own'
  /** It is of another generation of the tenant, or it stays under the tenant's `set`. */
  | 'left'
  /** It is found only through a value that the tenant shares. */
  | 'shared'
  /** A locator gives it to another tenant. */
  | 'neighbour'
  /** Only a link fits it, with a value that is not the tenant's. It is a neighbour's, or an orphan. */
  | 'linked'
  /** Only `set` or `member` fits it, and those do not say whose it is. */
  | 'kept'
  | 'unaccounted';

export interface Judged {
  readonly item: Item;
  readonly fits: readonly Fit[];
  readonly standing: Standing;
  /** The resources that must erase it. */
  readonly owners: readonly string[];
}

type LinkState = 'own' | 'shared' | undefined;

/** Of most items, so it is worth telling early. */
const NEIGHBOURS: Pick<Judged, 'standing' | 'owners'> = { standing: 'neighbour', owners: [] };

/** Looks up the linked values of a whole page at once. */
export async function linkStates(
  fits: Iterable<Fit>,
  links: LinkedValues,
  signal: AbortSignal,
): Promise<(fit: Fit) => LinkState> {
  const asked = new Map<Rule, Set<string>>();
  for (const { rule, linked, whose } of fits) {
    if (linked !== undefined && whose !== 'other') asked.set(rule, (asked.get(rule) ?? new Set()).add(linked));
  }
  const answers = new Map<Rule, { found: ReadonlySet<string>; own: ReadonlySet<string> }>();
  for (const [rule, values] of asked) {
    const found = await links.found(rule.resource, rule.way ?? 0).has([...values], signal);
    const own = found.size > 0 ? await links.own(rule.resource, rule.way ?? 0).has([...found], signal) : found;
    answers.set(rule, { found, own });
  }
  return ({ rule, linked = '', whose }) => {
    const answer = whose === 'other' ? undefined : answers.get(rule);
    if (answer?.own.has(linked)) return 'own';
    return answer?.found.has(linked) ? 'shared' : undefined;
  };
}

export function standingOf(
  fits: readonly Fit[],
  stateOf: (fit: Fit) => LinkState,
): Pick<Judged, 'standing' | 'owners'> {
  if (fits.length > 0 && fits.every(({ rule, whose }) => whose === 'other' && !keepsItem(rule))) return NEIGHBOURS;
  const isTenants = (fit: Fit): boolean =>
    fit.linked === undefined ? fit.whose === 'subject' : stateOf(fit) === 'own';
  const owning = fits.filter(({ rule }) => !keepsItem(rule));
  const own = owning.filter((fit) => fit.whose !== 'earlier' && isTenants(fit));
  const direct = own.filter(({ linked }) => linked === undefined);
  const isNeighbours = owning.some(({ whose }) => whose === 'other');
  const isShared = owning.some((fit) => stateOf(fit) === 'shared');
  const isEarlier = fits.some(({ whose }) => whose === 'earlier');
  // Where locators disagree the inspector blocks or leaves the item, so nothing is expected of the eraser.
  const undisputed = isNeighbours || isEarlier ? [] : isShared ? direct : own;
  const owners = [...new Set(undisputed.map(({ rule }) => rule.resource))];

  if (direct.length > 0 || (own.length > 0 && !isShared)) return { standing: 'own', owners };
  if (isEarlier || fits.some((fit) => fit.rule.isOverwritten && isTenants(fit))) return { standing: 'left', owners };
  if (isShared) return { standing: 'shared', owners };
  if (isNeighbours) return { standing: 'neighbour', owners };
  if (owning.some(({ whose }) => whose === 'anyone')) return { standing: 'linked', owners };
  // The tenant's id with a value that is not its own, as for an orphan in its folder.
  return { standing: fits.length > 0 && owning.length === 0 ? 'kept' : 'unaccounted', owners };
}
