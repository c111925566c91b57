import type { Driver } from '../store.js';
import { redisCoverage } from './coverage.js';
import { redisEraser } from './eraser.js';
import { redisInspector } from './inspector.js';
import type { RedisConfig } from './kind.js';
import { memberEraser } from './member-eraser.js';

export const redisDriver: Driver<RedisConfig> = {
  eraser: (context) => (context.config.member ? memberEraser(context, context.config.member) : redisEraser(context)),
  inspector: redisInspector,
  coverage: redisCoverage,
};
