import type { ConfigProblem } from '../kind.js';
import { linkIn } from '../shared/template.js';
import type { SqlConfig } from './kind.js';

// A resource names rows of a table, members of their arrays, or a whole schema. Each form has keys of its own.

const NOT_WITH_MEMBER = ['value', 'through', 'foreignKey', 'anyOf', 'set', 'generationField'] as const;
const NOT_WITH_SCHEMA = ['table', 'column', 'member', 'where', 'allowTriggers', ...NOT_WITH_MEMBER] as const;

function refused(config: SqlConfig, fields: readonly (keyof SqlConfig)[], message: string): ConfigProblem[] {
  return fields.filter((field) => config[field] !== undefined).map((field) => ({ field, message }));
}

function schemaProblems(config: SqlConfig, schema: string): ConfigProblem[] {
  const found = refused(
    config,
    NOT_WITH_SCHEMA,
    'cannot be used with schema, which is dropped whole. Remove one of them',
  );
  if (linkIn(schema)) found.push({ field: 'schema', message: 'cannot hold a link. Use {tenant} or {alias.NAME}' });
  if (/^["`]/.test(schema)) found.push({ field: 'schema', message: 'must be written without quotes, as ws_{tenant}' });
  return found;
}

export function formProblems(config: SqlConfig): ConfigProblem[] {
  const { schema, table, member, column } = config;
  if (schema !== undefined) return schemaProblems(config, schema);
  const found = table ? [] : [{ field: 'table', message: 'is required' }];
  if (member === undefined) return found;
  if (!column) found.push({ field: 'member', message: 'needs column, to say which array it is in' });
  return [...found, ...refused(config, NOT_WITH_MEMBER, 'cannot be used with member. Give it a resource of its own')];
}
