import { scanItems } from '../coverage/scan.js';
import type { Driver } from '../store.js';
import { objectSource } from './coverage.js';
import { s3Eraser } from './eraser.js';
import { s3Inspector } from './inspector.js';
import type { S3Config } from './kind.js';

export const s3Driver: Driver<S3Config> = {
  eraser: s3Eraser,
  inspector: s3Inspector,
  coverage: (context, search) => scanItems(objectSource(context), context, search),
};
