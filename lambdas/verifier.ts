import type { Context, SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { backupContext, type VaultListings } from '../lib/aws/backup-context.js';
import { storeContext } from '../lib/aws/store-context.js';
import { seeBackups } from '../lib/backups/see.js';
import { runGroup } from '../lib/deletion/actions/group.js';
import { type Survey, type SurveyRequest, surveyNow } from '../lib/deletion/actions/survey.js';
import { runVerifier, type VerifierDeps } from '../lib/deletion/actions/verifier.js';
import { driverOf } from '../lib/stores/drivers.js';
import { base } from './wiring/base.js';
import { eachMessage, rethrowSafely } from './wiring/handlers.js';
import { tenantNames, vault } from './wiring/keys.js';
import { storeAccess } from './wiring/stores.js';

const shared = base();
const access = storeAccess(shared, 'inspect');
const listings: VaultListings = new Map();
const deps: VerifierDeps = {
  ...shared,
  names: tenantNames(),
  vault: vault(),
  openInspector: (request) => driverOf(request.target.config).inspector(storeContext(access, request)),
  openCoverage: (request, search) => driverOf(request.target.config).coverage(storeContext(access, request), search),
  openLinkReader: (request) => driverOf(request.target.config).linkReader(storeContext(access, request)),
  seeBackups: (request, signal) => seeBackups(backupContext(access, request, listings), signal),
};

/** Takes tasks from its queue, and surveys for a plan from the API. */
export async function handler(event: SQSEvent | SurveyRequest, context: Context): Promise<SQSBatchResponse | Survey> {
  listings.clear();
  if ('survey' in event) return surveyNow(deps, event).catch(rethrowSafely);
  return eachMessage(event, (pointer) => runGroup(deps, pointer, context, runVerifier));
}
