import { STSClient } from '@aws-sdk/client-sts';
import { backupContext } from '../../lib/aws/backup-context.js';
import { StoreSessions } from '../../lib/aws/store-sessions.js';
import { seeBackups } from '../../lib/backups/see.js';
import { checkCatalog } from '../../lib/catalog/check.js';
import { resolveCatalog } from '../../lib/catalog/resolve.js';
import { DAY } from '../../lib/core/duration.js';
import { catalogWith, s3 } from '../catalog/support.js';
import { wiredAccess } from '../stores/aws-access.js';
import { createWideRole } from '../support/real-world.js';

export const NOW = Math.floor(Date.now() / 1000) * 1000;
export const daysAgo = (days) => NOW - days * DAY;

/** The Region that a request was signed for. */
export const regionOf = (request) => request.headers.authorization.split('/')[2];

/**
 * Looks for the backups of the resource `data` on the emulator, under the verifier's own sessions. `exception`, if
 * given, covers it under the name `kept`. `wire.edit` changes requests and replies, and `assumed` lists the sessions.
 */
export async function lookout(data, exception?, { policy = {}, peers = {}, tenantId = 'acme' } = {}) {
  const approval = { covers: ['data'], retention: '35d', approvedBy: 'privacy', inaccessibleBecause: 'Sealed.' };
  const exceptions = exception && { kept: { ...approval, ...exception } };
  const base = catalogWith({ data, ...peers });
  const catalog = resolveCatalog(checkCatalog({ ...base, policy: { ...base.policy, ...policy }, exceptions }));
  const { wire, aws } = wiredAccess();
  const home = { partition: 'aws', region: 'us-east-1', account: '000000000000' };
  const { requestHandler } = await aws(s3('{tenant}/'), { place: {}, access: 'inspect', home });

  const assumed = [];
  const sessions = new StoreSessions(new STSClient({}));
  const credentials = (request) => {
    assumed.push(request);
    return sessions.credentials(request);
  };
  const roleArn = await createWideRole();
  const access = {
    sessions: { credentials, discard: (request) => sessions.discard(request) },
    access: 'inspect',
    roleArn,
    region: home.region,
    clock: { now: () => NOW },
  };

  function contextOf(id = 'data') {
    const target = catalog.targets.find((each) => each.id === id);
    const subject = { tenantId, generation: 1, aliases: {} };
    const context = backupContext(access, { catalog, target, targets: [target], subject, purpose: 'test' });
    return { ...context, site: (where) => ({ ...context.site(where), requestHandler, maxAttempts: 1 }) };
  }
  return { catalog, wire, assumed, contextOf, see: (id?) => seeBackups(contextOf(id), new AbortController().signal) };
}

/** Changes the real, successful JSON replies to the requests for which `applies` holds. */
export function editJson(applies, change) {
  return async (request, send) => {
    const reply = await send(request);
    if (!applies(request) || reply.statusCode !== 200) return reply;
    return { ...reply, body: JSON.stringify(change(JSON.parse(reply.body), request)) };
  };
}
