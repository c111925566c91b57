import { sqlDriver } from '../sql/driver.js';
import type { Driver } from '../store.js';
import { mysqlDialect } from './dialect.js';
import type { MysqlConfig } from './kind.js';

export const mysqlDriver: Driver<MysqlConfig> = sqlDriver(mysqlDialect);
