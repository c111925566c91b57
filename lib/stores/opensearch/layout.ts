import { Fault } from '../../core/errors.js';
import { inParallel } from '../../core/in-parallel.js';
import type { KeyShape } from '../shared/key-shapes.js';
import { canConflict } from '../shared/ownership.js';
import { linkIn, mapTemplate, parseTemplate, render, shardsOf } from '../shared/template.js';
import type { Client } from './client.js';
import { endpointOf } from './endpoint.js';
import { coldIndexes, describe, type Index, labelOf, resolve, wouldCover } from './indexes.js';
import { locatorOf, type PooledConfig } from './kind.js';
import {
  exactFieldNear,
  type Field,
  fieldOf,
  hasDocValues,
  inexactness,
  isInSource,
  isMetadata,
  keepsWholeSource,
} from './mapping.js';
import { inUrls } from './names.js';
import { type PooledContext, peersOnCluster, poolsOnCluster } from './peers.js';
import { refresh, search } from './search.js';

/** Where a hit shows what a field holds. */
export interface FieldAccess {
  readonly field: string;
  /** Absent if the source does not keep the field. */
  readonly sourcePath?: string;
  readonly hasDocValues: boolean;
}

/** A resource's locator, in one index. `holdsOnlyIds` if any value in its field names a tenant. */
export type Owner = FieldAccess & KeyShape & { readonly holdsOnlyIds: boolean };

/** Where a hit shows whose it is. Indexes are searched together only if they agree on it. */
export interface Shape extends FieldAccess {
  readonly generationPath?: string;
  readonly nestedPath?: string;
  /** These two decide which of a link's values can be searched for. */
  readonly type?: string;
  readonly ignoreAbove?: number;
  /** The locators of the index's resources, if they may give a hit to another tenant. */
  readonly owners: readonly Owner[];
}

export interface SearchableIndex extends Index {
  readonly shape: Shape;
  /** If nothing can be deleted from it: why, and the fix. */
  readonly readOnly?: string;
}

export interface Obstacle {
  readonly why: string;
}

/** The resource's indexes, sorted by name, or why the tenant's documents cannot be looked for. */
export type Layout = readonly SearchableIndex[] | Obstacle;

export function isUnreadable({ isClosed, settings }: Index): boolean {
  return isClosed || settings['index.blocks.read'] === 'true';
}

function readOnlyReason({ settings }: Index, isManaged: boolean): string | undefined {
  // Elsewhere, `warm` is only a label that someone gave to nodes.
  if (isManaged && settings['index.routing.allocation.require.box_type'] === 'warm') {
    return 'is in UltraWarm storage. Move it to hot storage';
  }
  if (settings['index.store.type'] === 'remote_snapshot') return 'is a searchable snapshot. Restore it as an index';
  if (settings['index.append_only.enabled'] === 'true') return 'is append-only. Reindex it without them';
  const block = Object.keys(settings).find((name) => name.startsWith('index.blocks.') && settings[name] === 'true');
  return block && `has ${block} set. Lift the block`;
}

function accessTo(name: string, { mappings }: Index): FieldAccess {
  const field = fieldOf(mappings, name);
  const path = field?.path ?? field?.sourcePath ?? name;
  return {
    field: name,
    sourcePath: !isMetadata(name) && isInSource(mappings, path) ? path : undefined,
    hasDocValues: field !== undefined && hasDocValues(field),
  };
}

function ownerIn(index: Index, peer: PooledConfig, { field }: PooledConfig): Owner {
  const { template, match } = locatorOf(peer);
  const holdsOnlyIds = peer.field !== field && parseTemplate(template).length === 1;
  return { ...accessTo(peer.field, index), template, match, holdsOnlyIds };
}

/** A link, an alias, a routing or a nested field may lead to a document that a plain field gives to another tenant. */
function outranks(peer: PooledConfig, { nestedPath }: Field, config: PooledConfig): boolean {
  if (canConflict(locatorOf(config))) return true;
  const isIndirect = nestedPath !== undefined || isMetadata(config.field);
  return isIndirect && peer.field !== config.field && !isMetadata(peer.field);
}

/** Undefined if the index does not map the tenant field. */
function shapeOf(
  index: Index,
  owners: readonly PooledConfig[],
  { config, subject }: PooledContext,
): Shape | Obstacle | undefined {
  const { mappings } = index;
  const name = labelOf(index, config);
  if (isUnreadable(index)) return { why: `${name} is closed or blocks reads. Open it or delete it, then resume.` };
  const field = fieldOf(mappings, config.field);
  if (!field) return undefined;

  const { template } = locatorOf(config);
  const values = linkIn(template) ? [undefined] : shardsOf(template).map((shard) => render(shard, subject));
  const value = values.find((each) => inexactness(field, each)) ?? values[0];
  const flaw = inexactness(field, value);
  if (flaw) {
    const better = exactFieldNear(mappings, field.path ?? field.sourcePath, value);
    const fix = better ? `Set field to ${better.name}` : 'Reindex with a plain keyword field, or name another field';
    return { why: `${config.field} in ${name} ${flaw}. ${fix}.` };
  }
  const access = accessTo(config.field, index);
  if (!access.sourcePath && !access.hasDocValues && !isMetadata(config.field)) {
    return { why: `${name} keeps ${config.field} in neither _source nor doc values. Reindex with one of them.` };
  }
  if (config.member && !keepsWholeSource(mappings)) {
    return {
      why: `${name} leaves fields out of _source, so taking a member out of a document would lose them. Reindex with all of _source.`,
    };
  }
  const { generationField } = config;
  const generation = generationField ? fieldOf(mappings, generationField) : undefined;
  const generationPath = generation?.path ?? generation?.sourcePath ?? generationField;
  if (generationPath && !isInSource(mappings, generationPath)) {
    return { why: `${name} does not keep ${generationField} in _source. Reindex with it, or remove generationField.` };
  }
  return {
    ...access,
    generationPath,
    nestedPath: field.nestedPath,
    ...(value === undefined && { type: field.type, ignoreAbove: field.ignore_above }),
    owners: owners.filter((peer) => outranks(peer, field, config)).map((peer) => ownerIn(index, peer, config)),
  };
}

/** The resources that could give one of this resource's documents to another tenant, with their indexes. */
async function possibleOwners(
  client: Client,
  context: PooledContext,
  signal: AbortSignal,
): Promise<{ readonly peer: PooledConfig; readonly names: ReadonlySet<string> }[]> {
  const { config } = context;
  const mayBeIndirect = canConflict(locatorOf(config)) || isMetadata(config.field) || config.field.includes('.');
  if (config.member || !mayBeIndirect) return [];
  const peers = poolsOnCluster(context).flatMap(([, peer]) => (peer.member ? [] : [peer]));
  return inParallel(peers, 1, async (peer) => ({
    peer,
    names: new Set((await resolve(client, peer.index, signal)).names),
  }));
}

/** The catalog cannot see where aliases and patterns meet. */
async function retainedElsewhere(
  client: Client,
  context: PooledContext,
  names: readonly string[],
  signal: AbortSignal,
): Promise<Obstacle | undefined> {
  const { config } = context;
  for (const [resource, peer] of peersOnCluster(context)) {
    const hasLink = [peer, config].some((each) => linkIn(locatorOf(each).template));
    const isProvenApart = !hasLink && !config.member && peer.index === config.index && peer.field === config.field;
    if (!peer.retain || peer.retain.for === config.retain?.for || isProvenApart) continue;
    const index = peer.field ? peer.index : mapTemplate(peer.index, String, () => '*');
    if ((await resolve(client, index, signal)).names.some((name) => names.includes(name))) {
      return { why: `${config.index} also reaches what ${resource} retains. Leave ${index} out of index.` };
    }
  }
  return undefined;
}

export async function readLayout(client: Client, context: PooledContext, signal: AbortSignal): Promise<Layout> {
  const { config } = context;
  const { names, unmatched } = await resolve(client, config.index, signal);
  const cold = await coldIndexes(client, signal);
  if (cold?.some((name) => wouldCover(config.index, names, name))) {
    return {
      why: `An index of ${config.index} is in cold storage, which GET _cold/indices/_search lists. Move it to hot storage or delete it, then resume.`,
    };
  }
  if (unmatched.length > 0) {
    throw new Fault('not-found', `No index, alias or data stream matches ${unmatched.join(' or ')}.`);
  }
  const retained = await retainedElsewhere(client, context, names, signal);
  if (retained) return retained;

  const isManaged = cold !== undefined || endpointOf(config).domain !== undefined;
  const searchable: SearchableIndex[] = [];
  const unmapped: Index[] = [];
  const owners = await possibleOwners(client, context, signal);
  const fields = [config.generationField ?? [], config.field, ...owners.map(({ peer }) => peer.field)].flat();
  for (const index of await describe(client, names, fields, signal)) {
    const peers = owners.filter((owner) => owner.names.has(index.name)).map(({ peer }) => peer);
    const shape = shapeOf(index, peers, context);
    if (!shape) unmapped.push(index);
    else if ('why' in shape) return shape;
    else searchable.push({ ...index, shape, readOnly: readOnlyReason(index, isManaged) });
  }
  // Until some document of an index has members, its mapping may lack the field. Its source is read instead.
  const sourcePath = config.member && searchable[0]?.shape.sourcePath;
  if (sourcePath && unmapped.every(({ mappings }) => keepsWholeSource(mappings))) {
    const shape = { field: config.field, sourcePath, hasDocValues: false, owners: [] };
    const rest = unmapped.map((index) => ({ ...index, shape, readOnly: readOnlyReason(index, isManaged) }));
    return [...searchable, ...rest].sort((a, b) => (a.name < b.name ? -1 : 1));
  }
  // An index that has just rolled over has no mapping until its first document.
  for (const batch of inUrls(unmapped)) {
    await refresh(client, batch, signal);
    const [hit] = await search(client, batch, { size: 1 }, signal);
    if (!hit) continue;
    const name = labelOf(batch.find(({ name }) => name === hit._index) as Index, config);
    return {
      why: `${name} has documents but does not map ${config.field}. Correct field, map it, or leave the index out by adding ,- and its name to index.`,
    };
  }
  return searchable;
}
