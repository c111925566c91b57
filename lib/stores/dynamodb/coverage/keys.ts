import type { KeySchemaElement, TableDescription } from '@aws-sdk/client-dynamodb';

/** The key of a table or of one index. A global index may have several attributes in each role. */
export interface KeySchema {
  readonly index?: string;
  readonly partition: readonly string[];
  readonly sort: readonly string[];
}

function schemaOf(index: string | undefined, elements: readonly KeySchemaElement[] = []): KeySchema {
  const named = (role: string): string[] =>
    elements.flatMap(({ AttributeName, KeyType }) => (KeyType === role && AttributeName) || []);
  return { index, partition: named('HASH'), sort: named('RANGE') };
}

/** The table's own comes first. */
export function keySchemasOf(table: TableDescription): [KeySchema, ...KeySchema[]] {
  const indexes = [...(table.GlobalSecondaryIndexes ?? []), ...(table.LocalSecondaryIndexes ?? [])];
  return [schemaOf(undefined, table.KeySchema), ...indexes.map((each) => schemaOf(each.IndexName, each.KeySchema))];
}
