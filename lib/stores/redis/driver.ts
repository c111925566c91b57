import type { Driver } from '../store.js';
import { redisCoverage } from './coverage.js';
import { redisEraser } from './eraser.js';
import { redisInspector } from './inspector.js';
import type { RedisConfig } from './kind.js';

export const redisDriver: Driver<RedisConfig> = {
  eraser: redisEraser,
  inspector: redisInspector,
  coverage: redisCoverage,
};
