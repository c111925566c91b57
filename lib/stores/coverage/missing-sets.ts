import type { LinkedValues } from '../links.js';
import { type Fit, textsOf } from './fits.js';
import type { Rule } from './items.js';
import { readerOf, type Tenancy } from './reading.js';
import { type Judged, linkStates } from './standing.js';
import type { Tally } from './tally.js';

// A mention in a neighbour's item does not block, so a misspelt set would leave the tenant in the real one. A set that
// no item has may also be right, since it goes with its last member. Only the two signs together tell.

/** Notes, for each rule under `member`, that some item has its set, or else a set in which the tenant is. */
export async function noteSets(
  judgePage: () => readonly Judged[],
  rules: readonly Rule[],
  context: Tenancy & { readonly links: LinkedValues },
  { sets }: Tally,
  signal: AbortSignal,
): Promise<void> {
  for (const [position, rule] of rules.entries()) {
    const { member } = rule;
    if (!member?.couldBe || sets[position] === true) continue;
    const all = judgePage();
    const fitting = all.filter(({ fits }) => fits.some((fit) => fit.rule === rule));
    if (member.couldBe(member.on) && fitting.some(({ item }) => textsOf(item, member.on).length > 0))
      sets[position] = true;
    if (sets[position]) continue;

    const read = readerOf({ ...member, match: 'exact' }, context);
    const readings = (rule.tests.length > 0 ? fitting : all)
      .filter(({ standing }) => standing !== 'own')
      .flatMap(({ item }) => item.fields ?? [])
      .flatMap(([on, text]): (Fit & { on: string })[] => {
        const reading = member.couldBe?.(on) && read(text);
        return reading ? [{ ...reading, rule, on }] : [];
      });
    const stateOf = await linkStates(readings, context.links, signal);
    const own = readings.find((fit) => (fit.linked === undefined ? fit.whose === 'subject' : stateOf(fit) === 'own'));
    if (own) sets[position] = own.on.slice(0, 100);
  }
}
