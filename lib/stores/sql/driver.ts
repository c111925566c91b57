import type { Driver } from '../store.js';
import type { SqlConfig } from './config.js';
import { sqlCoverage } from './coverage/scan.js';
import type { Dialect } from './dialect.js';
import { sqlEraser } from './eraser.js';
import { sqlInspector } from './inspector.js';
import { sqlLinkReader } from './link-reader.js';

export function sqlDriver(dialect: Dialect): Driver<SqlConfig> {
  return {
    eraser: (context) => sqlEraser(dialect, context),
    inspector: (context) => sqlInspector(dialect, context),
    coverage: (context, search) => sqlCoverage(dialect, context, search),
    linkReader: (context) => sqlLinkReader(dialect, context),
  };
}
