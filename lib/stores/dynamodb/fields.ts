import type { AttributeValue } from '@aws-sdk/client-dynamodb';
import type { FieldValues } from '../kind.js';
import type { LinkSource } from '../links.js';
import { Unverifiable } from '../store.js';
import { attributeOf } from './paths.js';
import { exactTextOf, type WireItem } from './values.js';

/** Like a locator, `where` compares spellings, whatever the attribute's type. Null matches a missing attribute too. */
export function matchesWhere(item: WireItem, where: FieldValues = {}): boolean {
  return Object.entries(where).every(([name, wanted]) => {
    const value = attributeOf(item, name);
    if (wanted === null) return value === undefined || value.NULL === true;
    return typeof wanted === 'boolean' ? value?.BOOL === wanted : exactTextOf(value) === String(wanted);
  });
}

export function isOverwritten(item: WireItem, set: FieldValues): boolean {
  return Object.entries(set).every(([name, wanted]) => {
    const value = attributeOf(item, name);
    if (wanted === null) return value === undefined;
    return wanted === (value?.N === undefined ? (value?.S ?? value?.BOOL) : Number(value.N));
  });
}

/** Those of a set or a list. Any other value has none. */
export function membersIn(value: AttributeValue | undefined): AttributeValue[] {
  const { L, SS, NS, BS } = value ?? {};
  return L ?? SS?.map((S) => ({ S })) ?? NS?.map((N) => ({ N })) ?? BS?.map((B) => ({ B })) ?? [];
}

/** The values that an attribute gives a link. Undefined stands for one that has no text, such as a map. */
export function linkValuesIn(value: AttributeValue | undefined): (string | undefined)[] {
  if (value === undefined || value.NULL) return [];
  if (value.L ?? value.SS ?? value.NS ?? value.BS) return membersIn(value).flatMap(linkValuesIn);
  return [exactTextOf(value)].filter((text) => text !== '');
}

/** Throws `Unverifiable` if one of the values has no text. */
export function usableLinkValues(item: WireItem, { resource, field }: Required<LinkSource>, table: string): string[] {
  const values = linkValuesIn(attributeOf(item, field));
  if (values.every((value) => value !== undefined)) return values;
  const why = `${field} in ${table} holds a map, a boolean or bytes that are not UTF-8, which {${resource}.${field}} cannot use. Link to an attribute that holds strings or numbers.`;
  throw new Unverifiable(why, resource);
}
