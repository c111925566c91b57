import { scanItems } from '../coverage/scan.js';
import { sharing } from '../coverage/sharing.js';
import { asInspection } from '../shared/unverifiable.js';
import type { Driver } from '../store.js';
import { Bucket } from './bucket.js';
import { copyAt, isSilo, type S3Config } from './copies.js';
import { bucketSource, objectSource } from './coverage.js';
import { objectEraser } from './eraser.js';
import { objectInspector } from './inspector.js';
import { siloEraser, siloInspector } from './silo.js';

export const s3Driver: Driver<S3Config> = {
  eraser(context) {
    const copy = copyAt(context.config, context.place);
    const bucket = new Bucket(context, 'erase', copy.bucket);
    const objects = objectEraser(context, bucket);
    return isSilo(copy) ? siloEraser(context, bucket, objects) : objects;
  },
  inspector(context) {
    const copy = copyAt(context.config, context.place);
    const objects = objectInspector(context, new Bucket(context, 'inspect', copy.bucket));
    const inspector = isSilo(copy) ? siloInspector(context, objects) : objects;
    return { ...inspector, inspect: (...args) => inspector.inspect(...args).catch(asInspection) };
  },
  coverage(context, search) {
    const source = isSilo(copyAt(context.config, context.place))
      ? bucketSource(context)
      : sharing(objectSource(context), context);
    return scanItems(source, context, search);
  },
};
