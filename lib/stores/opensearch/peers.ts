import type { StoreContext } from '../store.js';
import { endpointOf } from './endpoint.js';
import { isPooled, locatorOf, type OpenSearchConfig, type PooledConfig } from './kind.js';

export type Context = StoreContext<OpenSearchConfig>;
export type PooledContext = Context & { readonly config: PooledConfig };

export function peersOnCluster({ config, peers }: Context): [string, OpenSearchConfig][] {
  return Object.entries(peers).filter(([, peer]) => endpointOf(peer).origin === endpointOf(config).origin);
}

/** The cluster's resources whose indexes hold many tenants, by name. */
export function poolsOnCluster(context: Context): [string, PooledConfig][] {
  return peersOnCluster(context).filter((entry): entry is [string, PooledConfig] => isPooled(entry[1]));
}

/** Those that have an index for each tenant. */
export function silosOnCluster(context: Context): [string, OpenSearchConfig][] {
  return peersOnCluster(context).filter(([, peer]) => !isPooled(peer));
}

/**
 * Whether another resource differs from this one only by `member`. Of such a pair, one deletes the documents that list
 * the tenant alone, and the other takes it out of the rest.
 */
export function isPaired(context: PooledContext): boolean {
  const { config } = context;
  return poolsOnCluster(context).some(
    ([, peer]) =>
      !peer.member !== !config.member &&
      peer.index === config.index &&
      peer.field === config.field &&
      locatorOf(peer).template === locatorOf(config).template,
  );
}
