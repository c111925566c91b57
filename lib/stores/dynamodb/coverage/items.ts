import { isUtf8 } from 'node:buffer';
import type { AttributeValue } from '@aws-sdk/client-dynamodb';
import type { Field, Item } from '../../coverage/items.js';
import { textOf, type WireItem } from '../values.js';

// A field's name says how it is held, since a locator that finds a plain value does not find a member of a set.

/** Ends the name of a set's or a list's members: `tenants[]`. */
export const MEMBERS = '[]';
/** Ends the name of a map's own keys: `roles{}`. */
const MAP_KEYS = '{}';
const ATTRIBUTE_NAMES = 'attribute names';

export interface TableItem extends Item {
  readonly attributes: WireItem;
}

export function isPlain(name: string): boolean {
  return name !== ATTRIBUTE_NAMES && !name.includes(MEMBERS) && !name.includes(MAP_KEYS);
}

function addFields(name: string, value: AttributeValue, fields: Field[]): void {
  const text = value.S ?? value.N;
  if (text !== undefined) fields.push([name, text]);
  else if (value.B && isUtf8(value.B)) fields.push([name, Buffer.from(value.B).toString()]);
  else if (value.M) {
    for (const [key, child] of Object.entries(value.M)) {
      fields.push([name + MAP_KEYS, key]);
      addFields(`${name}.${key}`, child, fields);
    }
  } else {
    const members = value.L ?? value.BS?.map((B) => ({ B })) ?? (value.SS ?? value.NS)?.map((S) => ({ S }));
    // An empty list is still one that `member` covers.
    if (members?.length === 0) fields.push([name + MEMBERS, '']);
    for (const member of members ?? []) addFields(name + MEMBERS, member, fields);
  }
}

/** The attribute of that name, or else the one that its dots lead to. */
export function lookUp(attributes: WireItem, name: string): AttributeValue | undefined {
  const child = (map: WireItem | undefined, key: string): AttributeValue | undefined =>
    map && Object.hasOwn(map, key) ? map[key] : undefined;
  const root: AttributeValue | undefined = { M: attributes };
  return (
    child(attributes, name) ?? name.split('.').reduce<AttributeValue | undefined>((at, key) => child(at?.M, key), root)
  );
}

/** `keyNames` are those of the table and its indexes, the partition key first. `expected` must show, whatever their type. */
export function itemOf(attributes: WireItem, keyNames: readonly string[], expected: readonly string[]): TableItem {
  const keys: Field[] = [];
  for (const name of keyNames) {
    const text = textOf(attributes[name]);
    if (text !== undefined) keys.push([name, text]);
  }
  const fields: Field[] = [];
  const names = Object.keys(attributes).filter((name) => !keys.some(([key]) => key === name));
  for (const name of names) addFields(name, attributes[name] as AttributeValue, fields);
  for (const name of expected) {
    const value = lookUp(attributes, name);
    if (value && value.S === undefined && value.N === undefined) fields.push([name, '']);
  }
  for (const name of names) fields.push([ATTRIBUTE_NAMES, name]);
  return { key: keys[0]?.[1] ?? '', keys, fields, attributes };
}
