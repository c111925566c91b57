import { scanItems } from '../coverage/scan.js';
import type { Driver } from '../store.js';
import { type DynamoDbConfig, isSilo } from './config.js';
import { namesSource } from './coverage/names-source.js';
import { tableSource } from './coverage/table-source.js';
import { dynamoDbEraser } from './eraser.js';
import { dynamoDbInspector } from './inspector.js';
import { dynamoDbLinkReader } from './link-reader.js';
import { siloEraser } from './silo-eraser.js';
import { siloInspector } from './silo-inspector.js';
import { siloLinkReader } from './silo-link-reader.js';

export const dynamoDbDriver: Driver<DynamoDbConfig> = {
  eraser: (context) => (isSilo(context.config) ? siloEraser : dynamoDbEraser)(context),
  inspector: (context) => (isSilo(context.config) ? siloInspector : dynamoDbInspector)(context),
  linkReader: (context) => (isSilo(context.config) ? siloLinkReader : dynamoDbLinkReader)(context),
  coverage: (context, search) =>
    scanItems((isSilo(context.config) ? namesSource : tableSource)(context), context, search),
};
