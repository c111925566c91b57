import type { AttributeValue } from '@aws-sdk/client-dynamodb';
import type { Placeholders } from '../../table/expressions.js';
import { parseTemplate, type Subject, valueFor } from '../shared/template.js';
import type { AttributeTest, Layout } from './layout.js';
import { pathExpression, pathsOf } from './paths.js';
import { spellings } from './values.js';

// Expressions only narrow a read. Every item of the reply is tested again.

export interface Narrowing {
  readonly attribute: string;
  /** It passes if it holds for any of `values`. Only a sort key is `between`, which takes two. */
  readonly operator: '=' | 'begins_with' | 'contains' | 'exists' | 'between';
  readonly values: readonly AttributeValue[];
}

/** A key has one type. Any other attribute may be a string in one item and a number in the next. */
export function narrowingOf(test: AttributeTest, isKey: boolean, { types }: Layout, subject: Subject): Narrowing {
  const { attribute, field, template, match } = test;
  const parts = parseTemplate(template);
  const open = parts.findIndex(({ type }) => type === 'link' || type === 'range');
  const start = (open < 0 ? parts : parts.slice(0, open))
    .map((part) => (part.type === 'literal' ? part.text : valueFor(part, subject)))
    .join('');
  const type = isKey || match === 'prefix' ? types.get(attribute) : undefined;
  if (open < 0 && match === 'exact') {
    return { attribute, operator: field === 'member' ? 'contains' : '=', values: spellings(start, match, type) };
  }
  // Only a string or bytes can be narrowed by the text before a link or a range.
  if (!start || !type || type === 'N') return { attribute, operator: 'exists', values: [] };
  return { attribute, operator: 'begins_with', values: spellings(start, 'prefix', type) };
}

function alternativesOf({ attribute, operator, values }: Narrowing, use: Placeholders): string[] {
  return pathsOf(attribute).flatMap((path) => {
    const name = pathExpression(path, use);
    if (operator === 'exists') return `attribute_exists(${name})`;
    return values
      .map((value) => use.wireValue(value))
      .map((value) => (operator === '=' ? `${name} = ${value}` : `${operator}(${name}, ${value})`));
  });
}

export function filterExpression(all: readonly Narrowing[], use: Placeholders): string | undefined {
  const clauses = all.map((narrowing) => alternativesOf(narrowing, use));
  // DynamoDB refuses redundant parentheses.
  const grouped = (each: string[]): string =>
    each.length > 1 && clauses.length > 1 ? `(${each.join(' OR ')})` : each.join(' OR ');
  return clauses.map(grouped).join(' AND ') || undefined;
}

/** A key is never in a map, and always exists. */
export function keyCondition(keys: readonly Narrowing[], use: Placeholders): string {
  return keys
    .flatMap(({ attribute, operator, values: [value, end] }) => {
      if (!value) return [];
      const [name, operand] = [use.name(attribute), use.wireValue(value)];
      if (operator === 'between' && end) return `${name} BETWEEN ${operand} AND ${use.wireValue(end)}`;
      return operator === '=' ? `${name} = ${operand}` : `begins_with(${name}, ${operand})`;
    })
    .join(' AND ');
}
