import type { Context, SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { storeContext } from '../lib/aws/store-context.js';
import { type EraserDeps, runEraser } from '../lib/deletion/actions/eraser.js';
import { runGroup } from '../lib/deletion/actions/group.js';
import { driverOf } from '../lib/stores/drivers.js';
import { base } from './wiring/base.js';
import { eachMessage } from './wiring/handlers.js';
import { tenantNames, vault } from './wiring/keys.js';
import { storeAccess } from './wiring/stores.js';

const shared = base();
const access = storeAccess(shared, 'erase');
const deps: EraserDeps = {
  ...shared,
  names: tenantNames(),
  vault: vault(),
  openSignIn: (request) => driverOf(request.target.config).signIn(storeContext(access, request)),
  openEraser: (request) => driverOf(request.target.config).eraser(storeContext(access, request)),
};

export async function handler(event: SQSEvent, context: Context): Promise<SQSBatchResponse> {
  return eachMessage(event, (pointer) => runGroup(deps, pointer, context, runEraser));
}
