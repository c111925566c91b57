import { fitsAnyTenant } from '../shared/key-shapes.js';
import { fitsSubject } from '../shared/ownership.js';
import type { Client } from './client.js';
import { type Index, lookUp, resolve } from './indexes.js';
import { locatorOf } from './kind.js';
import { inUrls, isSystemIndex, listOf } from './names.js';
import { type Context, poolsOnCluster, silosOnCluster } from './peers.js';

/** What has the name that a resource gives to one tenant. */
export interface Silo {
  readonly name: string;
  readonly type: 'index' | 'stream' | 'alias';
  /** Those that it stands for. */
  readonly indexes: readonly Index[];
}

/** The blocks under which OpenSearch refuses to delete an index. */
const PROTECTIONS = ['index.blocks.read_only', 'index.blocks.metadata'];

/** The resource with a `field` that covers each index. */
async function poolsByIndex(client: Client, context: Context, signal: AbortSignal): Promise<Map<string, string>> {
  const pools = new Map<string, string>();
  for (const [resource, { index }] of poolsOnCluster(context)) {
    for (const name of (await resolve(client, index, signal)).names) pools.set(name, resource);
  }
  return pools;
}

async function aliasesOf(client: Client, { indexes }: Silo, signal: AbortSignal): Promise<string[]> {
  const aliases: string[] = [];
  for (const batch of inUrls(indexes)) {
    aliases.push(...(await lookUp(client, listOf(batch), signal)).indices.flatMap((index) => index.aliases ?? []));
  }
  return aliases;
}

/** Why it may not be dropped, and the fix. It names nothing but what the catalog does. */
export async function siloProblem(
  client: Client,
  context: Context,
  silo: Silo,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { name, type, indexes } = silo;
  if (isSystemIndex(name)) return "is one of OpenSearch's own. Correct index";
  if (context.isDeclared(`opensearch:${name}`) || context.isDeclared(`opensearch:${name}:`)) {
    return 'is declared in noTenantData, and is never erased. Correct the catalog';
  }
  const locators = silosOnCluster(context).map(([, peer]) => locatorOf(peer));
  const isOwn = (each: string): boolean => locators.some((locator) => fitsSubject(locator, context.subject)(each));
  const pools = await poolsByIndex(client, context, signal);

  // An alias often leads to an index of many tenants, so it goes alone, and only if its documents are seen to.
  if (type === 'alias') {
    const [named] = poolsOnCluster(context).filter(([, { index }]) => index.split(/\s*,\s*/).includes(name));
    if (named) return `is also named by ${named[0]}, so it is not one tenant's. Correct the catalog`;
    return indexes.every((index) => pools.has(index.name) || isOwn(index.name))
      ? undefined
      : 'is an alias of an index that no resource covers, and no index is dropped through an alias. Set index to the name of that index, or add a resource with a field for it';
  }
  const pool = indexes.flatMap((index) => pools.get(index.name) ?? [])[0];
  if (pool) return `is also among the indexes of ${pool}, so it is not one tenant's. Narrow the index of ${pool}`;
  const isAnothers = (each: string): boolean =>
    !isOwn(each) && locators.some((locator) => fitsAnyTenant(locator, context.tenantIds)(each));
  if ((await aliasesOf(client, silo, signal)).some(isAnothers)) {
    return "has an alias that is named for a different tenant, so it may hold that tenant's documents. Move them, and remove the alias";
  }
  const block = PROTECTIONS.find((setting) => indexes.some(({ settings }) => settings[setting] === 'true'));
  return block && `has ${block} set, which protects it from deletion. Lift the block`;
}
