import type { Item } from './items.js';
import type { Affixes, Tally } from './tally.js';

// `exports/{tenant}` reads `exports/acme.zip` as a tenant named `acme.zip`, and `{tenant}` reads the shard `acme-3` as
// one too. Such a locator fits everything and finds nothing. It shows in that every id which it reads has the same affix.

const START = /^[^_.@|-]+[_.@|-]/;
const END = /[_.@|-][^_.@|-]+$/;
/** One id alone shows no habit, as `acme-test` does not, unless its affix is a shard, a file's type or a word for tenant. */
const STRUCTURAL =
  /^(?:\.(?:zip|gz|tar|json|jsonl|csv|parquet|pdf|txt|xml|ya?ml|sql|log|html|png|jpe?g)|(?:t|tenant|org|account).)$/i;
const SHARD = /^.0$/;

function affixesOf(id: string, isInKey: boolean): Affixes {
  const [start = '', end = ''] = [START, END].map((pattern) => pattern.exec(id)?.[0].replace(/\d+/g, '0'));
  return { start, end, first: id, isInKey };
}

/** Records an id that the rule at `position` has read. `around` is the subject's id, if this one is longer and holds it. */
export function noteId(
  { affixes }: Tally,
  position: number,
  id: string,
  around: string | undefined,
  { key, keys }: Item,
): void {
  const known = affixes[position];
  if (known && !known.start && !known.end && around === undefined) return;
  const own = affixesOf(
    id,
    keys.some(([, text]) => text.includes(id)),
  );
  const common = known ?? own;
  if (common.first !== id) common.isVaried = true;
  if (common.start !== own.start) common.start = '';
  if (common.end !== own.end) common.end = '';
  // The shortest is the subject's own: `acme.zip`, and not `big-acme.zip`.
  const isShortest = around !== undefined && id.length < (common.longer?.length ?? Infinity);
  if (isShortest) Object.assign(common, { longer: id, around, example: key });
  affixes[position] = common;
}

/** Whether all that makes the id longer than the subject's starts or ends as every other id does. */
export function isSuspect({ start, end, isVaried, isInKey, longer, around }: Affixes): boolean {
  if (longer === undefined || around === undefined) return false;
  const at = longer.toLowerCase().indexOf(around.toLowerCase());
  const extra = [...(at > 0 ? [start] : []), ...(at + around.length < longer.length ? [end] : [])];
  return (
    !extra.includes('') &&
    (isVaried === true || extra.some((affix) => STRUCTURAL.test(affix) || (isInKey && SHARD.test(affix))))
  );
}
