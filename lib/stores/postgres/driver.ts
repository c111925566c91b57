import { sqlDriver } from '../sql/driver.js';
import type { Driver } from '../store.js';
import { postgresDialect } from './dialect.js';
import type { PostgresConfig } from './kind.js';

export const postgresDriver: Driver<PostgresConfig> = sqlDriver(postgresDialect);
