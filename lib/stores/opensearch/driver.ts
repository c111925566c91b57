import type { Driver } from '../store.js';
import { openSearchCoverage } from './coverage/coverage.js';
import { openSearchEraser } from './eraser.js';
import { openSearchInspector } from './inspector.js';
import { isPooled, type OpenSearchConfig } from './kind.js';
import { siloEraser, siloInspector } from './silo.js';

export const openSearchDriver: Driver<OpenSearchConfig> = {
  eraser({ config, ...rest }) {
    return isPooled(config) ? openSearchEraser({ ...rest, config }) : siloEraser({ ...rest, config });
  },
  inspector({ config, ...rest }) {
    return isPooled(config) ? openSearchInspector({ ...rest, config }) : siloInspector({ ...rest, config });
  },
  coverage: openSearchCoverage,
};
