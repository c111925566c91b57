import { isDeclared } from '../catalog/declared.js';
import { clientTimeouts } from '../core/aws-clients.js';
import type { Home } from '../core/iam.js';
import type { Runtime } from '../core/runtime.js';
import { linkedFieldsOf } from '../deletion/model/links.js';
import type { StoreRequest } from '../deletion/ports.js';
import type { Access, CommonConfig } from '../stores/kind.js';
import { kindOf } from '../stores/kinds.js';
import type { StoreContext } from '../stores/store.js';
import type { StoreSessions } from './store-sessions.js';

export interface StoreAccess extends Pick<Runtime, 'clock' | 'random'> {
  readonly sessions: StoreSessions;
  readonly access: Access;
  /** Assumed unless the resource names its own. Its ARN also gives the stack's partition and account. */
  readonly roleArn: string;
  readonly region: string;
}

const STORE_REQUEST_TIMEOUT_MS = 30_000;

export function accountOf(roleArn: string): Omit<Home, 'region'> {
  const [, partition = '', , , account = ''] = roleArn.split(':');
  return { partition, account };
}

/** All that a driver may know and do, for one tenant in one place. */
export function storeContext(
  { sessions, access, roleArn, region, clock, random }: StoreAccess,
  {
    catalog,
    target,
    targets,
    subject,
    links,
    purpose,
    spared = [],
    permit,
    listed,
    scanFor,
    isErased,
    awaitTurn,
  }: StoreRequest,
): StoreContext<CommonConfig> {
  const { resource, config, place } = target;
  const home: Home = { ...accountOf(roleArn), region };
  const linkedFields = linkedFieldsOf(catalog);
  const isSource = Object.hasOwn(linkedFields, resource);
  const session = {
    roleArn: (access === 'erase' ? place.roleArn : place.verifyRoleArn) ?? roleArn,
    name: `closeout-${purpose}`,
    statements: kindOf(config).statements(config, { place, access, home, subject, isSource }),
  };
  return {
    name: resource,
    members: targets.map((target) => target.resource),
    links,
    linkedFields,
    isDeclared: (match) => isDeclared(catalog, match),
    config,
    place,
    peers: Object.fromEntries(Object.entries(catalog.resources).filter(([, peer]) => peer.kind === config.kind)),
    resources: catalog.resources,
    spared,
    permit,
    listed,
    scan: scanFor?.(target),
    isErased,
    awaitTurn,
    subject,
    tenantIds: catalog.policy.tenantIds,
    home,
    aws: {
      ...clientTimeouts(STORE_REQUEST_TIMEOUT_MS),
      region: place.region ?? region,
      credentials: sessions.credentials(session),
    },
    discardSession: () => sessions.discard(session),
    clock,
    random,
  };
}
