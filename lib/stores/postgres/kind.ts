import type { Kind } from '../kind.js';
import type { SqlConfig } from '../sql/config.js';
import { sqlKind } from '../sql/kind.js';

export type PostgresConfig = SqlConfig<'postgres'>;

export const postgresKind: Kind<PostgresConfig> = sqlKind({
  kind: 'postgres',
  container: 'schema',
  exampleTable: 'public.Order',
  offers: ['member', 'schema'],
  longestName: 127,
});
