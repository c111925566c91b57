import type { JsonObject } from '../../core/json.js';
import type { Search } from './coverage.js';
import { textsOf } from './fits.js';
import type { Item, ItemSource } from './items.js';
import { followsName, idFinder, linkFinder, type Mention } from './mentions.js';
import { nameOf } from './names.js';
import { cut, locatorAround } from './shapes.js';
import type { Group } from './tally.js';

const KEPT_FIELDS = 12;
const LONGEST_KEPT_FIELD = 64;

export function suggestionFor(source: ItemSource, item: Item, mention: Mention): JsonObject | undefined {
  const { on, text, span, placeholder } = mention;
  const isMember = textsOf(item, on).length > 1;
  return source.suggest({ on, ...locatorAround(text, span, placeholder), isMember, item });
}

/** Enough of an item to find a tenant's id in it later. */
export function abridged({ key, keys, fields = [] }: Item): NonNullable<Group['first']> {
  const short = fields.filter(([on, text]) => on.length + text.length <= LONGEST_KEPT_FIELD).slice(0, KEPT_FIELDS);
  return { key: cut(key), keys: keys.slice(0, 4).map(([on, text]) => [on, cut(text)]), fields: short };
}

/** Where an item that does not mention this tenant seems to hold some other's id, or a link's value. */
export function likelyId(item: Item, knownIds: readonly string[], { ids, links }: Search): Mention | undefined {
  const all = [...item.keys, ...(item.fields ?? [])];
  const placeholder = '{tenant}';
  const names = ids.find((each) => each.placeholder === placeholder)?.names ?? ['tenant'];
  const found: Mention[] = [];
  for (const id of knownIds.toSorted((a, b) => b.length - a.length)) {
    const find = idFinder({ id, placeholder, names, isCommon: id.length <= 3 });
    for (const field of all) find(field, found);
  }
  for (const [on, text] of all) {
    if (names.includes(nameOf(on))) found.push({ on, text, span: { start: 0, end: text.length }, placeholder });
    for (const { 0: segment, index } of text.matchAll(/[^/#:=]+/g)) {
      const span = { start: index, end: index + segment.length };
      if (followsName(text, span, names)) found.push({ on, text, span, placeholder });
    }
  }
  for (const find of links.map(linkFinder)) for (const field of item.keys) find(field, found, true);
  return found[0];
}
