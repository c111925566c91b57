// A catalog that was stored before templates had folds, ranges and wildcards took them as text, and must go on doing so.
import type { CommonConfig } from '../stores/kind.js';
import type { Content } from './format.js';

const TEMPLATE_FIELDS = ['value', 'prefix', 'key', 'partitionKey', 'partitionKeyPrefix'];
/** They could hold braces, and would now name a container for each tenant. */
const NAME_FIELDS = ['index', 'table'];
const LISTS = ['replicas', 'anyOf'];

const NEW_IN_BRACES = /\{(?=\\|\d+\.\.\d+\}|(?:tenant|alias\.\w+)\|(?:lower|upper)\})/g;

function escaped(field: string, value: unknown): unknown {
  if (Array.isArray(value) && LISTS.includes(field)) return value.map(escapedFields);
  if (typeof value !== 'string') return value;
  if (NAME_FIELDS.includes(field)) return value.replace(/\{(?=(?:tenant|generation|alias\.\w+)(?:\|\w+)?\})/g, '{\\');
  return TEMPLATE_FIELDS.includes(field) ? value.replace(NEW_IN_BRACES, '{\\').replaceAll('*', '\\*') : value;
}

function escapedFields(fields: object): object {
  return Object.fromEntries(Object.entries(fields).map(([field, value]) => [field, escaped(field, value)]));
}

export function withLiteralText(resources: Content['resources']): Content['resources'] {
  return Object.fromEntries(
    Object.entries(resources).map(([name, config]) => [name, escapedFields(config) as CommonConfig]),
  );
}
