// Finds where known ids stand in a store's items, and writes each such place as a template.
import type { TenantIdFormat } from '../../core/tenant-id.js';
import type { Item, Test } from '../../stores/coverage/items.js';
import { followsName } from '../../stores/coverage/mentions.js';
import { isNamedFor, nameOf, WORDS_FOR_TENANT } from '../../stores/coverage/names.js';
import { generalised, locatorAround } from '../../stores/coverage/shapes.js';
import { written } from '../../stores/shared/template.js';
import type { KnownIds, Occurrence } from './known-ids.js';
import type { KeyStore } from './store.js';

/** One place in which ids were seen, such as `thumbs/{tenant}/` in `key`. */
export interface Sighting extends Test {
  readonly isMember: boolean;
  /** What the field, or the text before the id, calls a tenant. */
  readonly word: string | undefined;
  /** The text on each side of the id that could be part of a longer one: `docs-`, `.zip`. */
  readonly lead: string;
  readonly tail: string;
  readonly items: Item[];
  readonly ids: Set<string>;
  /** The first few spellings of all that comes before the id. */
  readonly starts: Set<string>;
  /** The numbers after the id, as in `acme-7`. */
  readonly shards: Set<string>;
}

const SHARD = /^([-_.])(\d{1,3})(?=$|[/#:=])/;
const ONE_DIGIT = '{0..9}';
const USUAL_SHARD_COUNTS = [9, 10, 16, 20, 32, 50, 64, 100, 128, 200, 256, 500, 512, 999];
const MAX_STARTS = 1000;
/** Such as `oauth2` or `c`, which coverage takes for an id. */
const MAY_BE_FIXED = /^(?:\$?[A-Za-z][A-Za-z_-]*\d{0,2})?$/;

function wordFor(on: string, text: string, at: Occurrence, setName: string): string | undefined {
  const isWhole = at.end - at.start === text.length;
  const field = nameOf(on.replace(/\.id$/i, '').replace(/.*\./, ''));
  const isNamed = (word: string): boolean => word === field || (word.length > 1 && isNamedFor(setName, [word]));
  return WORDS_FOR_TENANT.find((word) => (isWhole ? isNamed(word) : followsName(text, at, [word])));
}

/** By template. Of several ids in one text, the first is taken for the owner's. */
export function sightingsIn(
  store: KeyStore,
  items: readonly Item[],
  ids: KnownIds,
  format: TenantIdFormat,
): Sighting[] {
  const sightings = new Map<string, Sighting>();
  for (const item of items) {
    for (const [on, text] of [...item.keys, ...(item.fields ?? [])]) {
      const [at] = ids.in(text);
      if (!at) continue;
      const [start, after] = [text.slice(0, at.start), text.slice(at.end)];
      const shard = SHARD.exec(after)?.[2];
      const end = after.replace(SHARD, (_, joiner) => `${joiner}0`);
      const tail = /^[\w.@|-]*/.exec(end)?.[0] ?? '';
      // A UUID ends by itself, so whatever varies after it can be left to a prefix.
      const isCut = format === 'uuid' && shard === undefined && /\d/.test(tail);
      const around = locatorAround(text.slice(0, at.end) + (isCut ? '' : end), at, at.placeholder);
      const test = isCut ? ({ template: around.template + after.charAt(0), match: 'prefix' } as const) : around;
      const isMember = store.isSet(on);
      const setName = isMember ? generalised(item.key) : '';
      const key = JSON.stringify([on, test, setName]);
      const sighting = sightings.get(key) ?? {
        ...{ on, ...test, isMember, word: wordFor(on, text, at, setName) },
        ...{ lead: /[\w.@|-]*$/.exec(start)?.[0] ?? '', tail: isCut ? '' : tail },
        ...{ items: [], ids: new Set<string>(), starts: new Set<string>(), shards: new Set<string>() },
      };
      sightings.set(key, sighting);
      if (sighting.items.at(-1) !== item) sighting.items.push(item);
      sighting.ids.add(at.id);
      if (sighting.starts.size < MAX_STARTS) sighting.starts.add(start);
      if (shard !== undefined) sighting.shards.add(shard);
    }
  }
  return [...sightings.values()];
}

/** Reaches the next usual count, since a sample may lack the highest shard. Coverage finds any beyond it. */
function rangeOf(numbers: readonly string[]): string {
  const highest = Math.max(...numbers.map(Number));
  const width = numbers.find((each) => /^0\d/.test(each))?.length ?? 1;
  return `{${'0'.repeat(width)}..${String(USUAL_SHARD_COUNTS.find((count) => count >= highest)).padStart(width, '0')}}`;
}

/** The ways to write it, best first: what varies before the id may be fixed after all, a wildcard, or a shard. */
export function templatesOf({ template, starts, shards }: Sighting): string[] {
  const at = template.indexOf('{tenant');
  const before = template.slice(0, at);
  const rest = shards.size > 0 ? template.slice(at).replace(ONE_DIGIT, rangeOf([...shards])) : template.slice(at);
  const [head = '', foot, ...more] = before.split(/(?<!\\)\*/);
  if (foot === undefined) return [before + rest];

  const [first = ''] = starts;
  const varying = [...starts].map((start) => start.slice(head.length, start.length - foot.length));
  const isFixed =
    starts.size === 1 && first.length <= 60 && first.split(/[/#:=]/).every((each) => MAY_BE_FIXED.test(each));
  const isShard = more.length === 0 && starts.size > 1 && varying.every((each) => /^\d{1,2}$/.test(each));
  return [
    ...(isFixed ? [written({ type: 'literal', text: first }) + rest] : []),
    before + rest,
    ...(isShard ? [head + rangeOf(varying) + foot + rest] : []),
  ];
}
