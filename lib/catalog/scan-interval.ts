import { DAY } from '../core/duration.js';
import type { Catalog } from './catalog.js';

export function scanIntervalOf({ policy }: Catalog): number {
  return policy.scanIntervalMs ?? DAY;
}
