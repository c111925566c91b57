import { z } from 'zod';
import type { Copy } from '../backups/exception.js';
import type { Site } from '../backups/finders/finder.js';
import type { Original } from '../backups/kind.js';
import type { BackupContext } from '../backups/see.js';
import { backupStatements, backupsOf } from '../catalog/backups.js';
import { clientTimeouts } from '../core/aws-clients.js';
import { Fault } from '../core/errors.js';
import type { StoreRequest } from '../deletion/ports.js';
import { readSecret } from '../stores/shared/secret.js';
import { render } from '../stores/shared/template.js';
import { accountOf, type StoreAccess, storeContext } from './store-context.js';
import type { SessionRequest } from './store-sessions.js';

/** DynamoDB lists backups only five times a second, and a survey asks for many resources at once. */
const MAX_ATTEMPTS = 8;

/** By job, role and Region. It must last for one invocation only, or it could hide a new vault. */
export type VaultListings = Map<string, Site['listed']>;

/** Its sessions can list backups, and neither read nor change them. */
export function backupContext(
  access: StoreAccess,
  request: StoreRequest,
  listings: VaultListings = new Map(),
): BackupContext {
  const { catalog, target, purpose, subject } = request;
  const { place, resource } = target;
  const { kinds, of, unlisted } = backupsOf(target);
  const roleArn = place.verifyRoleArn ?? access.roleArn;
  const at = { ...accountOf(roleArn), region: place.region ?? access.region };
  const rolesUsed = new Set<string>();
  const sessionOf = (role: string): SessionRequest => ({
    roleArn: role,
    name: `closeout-${purpose}`,
    statements: backupStatements(target, at, subject),
  });

  async function location(signal: AbortSignal): Promise<Original | { host: string }> {
    if (!of) throw new Fault('unexpected', `The kind of ${resource} does not say what its backups are taken of.`);
    if (of.type !== 'database') {
      const name = render(of.name, subject);
      return { ...of, ...at, name, template: name === of.name ? undefined : of.name };
    }
    // Any resource of the database may state the host, for a secret that has none.
    const stated = catalog.targets
      .filter((each) => each.place.region === place.region && each.place.roleArn === place.roleArn)
      .flatMap((each) => backupsOf(each).of ?? [])
      .flatMap((each) => (each.type === 'database' && each.secret === of.secret && each.host) || []);
    const host = stated[0] ? z.string().default(stated[0]) : z.string();
    return readSecret(storeContext(access, request).aws, of.secret, z.object({ host }), signal);
  }

  return {
    clock: access.clock,
    kinds,
    at,
    exceptions: Object.fromEntries(
      Object.entries(catalog.exceptions).filter(([, { covers }]) => covers.includes(resource)),
    ),
    unlisted,
    selfHosted: catalog.policy.selfHosted ?? [],
    location,
    site({ region = at.region, verifyRoleArn = roleArn }: Copy) {
      rolesUsed.add(verifyRoleArn);
      const credentials = access.sessions.credentials(sessionOf(verifyRoleArn));
      const key = `${purpose} ${verifyRoleArn} ${region}`;
      const listed = listings.get(key) ?? {};
      listings.set(key, listed);
      return { ...clientTimeouts(), maxAttempts: MAX_ATTEMPTS, region, credentials, listed };
    },
    discardSessions() {
      for (const role of rolesUsed) access.sessions.discard(sessionOf(role));
      // A database's secret is read under the store's own session.
      storeContext(access, request).discardSession();
    },
  };
}
