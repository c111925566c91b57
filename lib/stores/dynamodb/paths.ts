import type { AttributeValue } from '@aws-sdk/client-dynamodb';
import type { Placeholders } from '../../table/expressions.js';
import type { WireItem } from './values.js';

// A name with dots means the attribute of just that name, and in an item that has none, the path into its maps.

export type Path = readonly string[];

const MAX_DEPTH = 32;

export function pathsOf(name: string): Path[] {
  const steps = name.split('.');
  return steps.length > 1 && steps.length <= MAX_DEPTH && steps.every(Boolean) ? [[name], steps] : [[name]];
}

function valueAt(item: WireItem, path: Path): AttributeValue | undefined {
  let value: AttributeValue | undefined = { M: item };
  // An attribute may be named `constructor`, which every object inherits.
  for (const step of path) value = value?.M && Object.hasOwn(value.M, step) ? value.M[step] : undefined;
  return value;
}

export function attributeOf(item: WireItem, name: string): AttributeValue | undefined {
  if (Object.hasOwn(item, name)) return item[name];
  const [, nested] = pathsOf(name);
  return nested && valueAt(item, nested);
}

/** Where the item has the attribute, or else where it would be written. */
export function pathIn(item: WireItem, name: string): Path {
  const [, nested] = pathsOf(name);
  return nested && !Object.hasOwn(item, name) && valueAt(item, nested.slice(0, -1))?.M ? nested : [name];
}

/** A name with dots may be in either place, so then whole items are read. That costs no more read units. */
export function projectionOf(names: readonly string[], use: Placeholders): string | undefined {
  return names.some((name) => name.includes('.')) ? undefined : use.projection(names);
}

export function pathExpression(path: Path, use: Placeholders): string {
  return path.map((step) => use.name(step)).join('.');
}
