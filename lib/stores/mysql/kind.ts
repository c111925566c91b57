import type { Kind } from '../kind.js';
import type { SqlConfig } from '../sql/config.js';
import { sqlKind } from '../sql/kind.js';

export type MysqlConfig = SqlConfig<'mysql'>;

export const mysqlKind: Kind<MysqlConfig> = sqlKind({
  kind: 'mysql',
  container: 'database',
  exampleTable: 'app.Order',
  offers: ['schema'],
  longestName: 129,
});
