import {
  type DynamoDBClient,
  ListTablesCommand,
  ResourceNotFoundException,
  type TableDescription,
} from '@aws-sdk/client-dynamodb';
import { Fault } from '../../core/errors.js';
import { INDEXES } from '../../table/table.js';
import { render } from '../shared/template.js';
import { Unverifiable } from '../store.js';
import { isSilo } from './config.js';
import { NAME } from './kind.js';
import { everyItem, type Lane, type ReadPage, readPage } from './reader.js';
import { type Context, describe, peersBeside } from './tables.js';
import { textOf, type WireItem } from './values.js';

/** One tenant's own table. Its name holds the tenant's id, so no message may quote it. */
export interface Silo {
  readonly name: string;
  readonly description: TableDescription;
}

/** Without its encryption key a table can only be deleted. */
const UNREADABLE = ['INACCESSIBLE_ENCRYPTION_CREDENTIALS', 'ARCHIVED'];
/** A table that is being created answers a read as if it did not exist. */
const IN_TRANSITION = ['CREATING', 'DELETING', 'ARCHIVING'];

/** A `catch` handler that gives `result` if the table does not exist. */
export function ifMissing<Result>(result: Result): (error: unknown) => Result {
  return (error) => {
    if (error instanceof ResourceNotFoundException) return result;
    throw error;
  };
}

/** Undefined if the tenant has none, as when its id cannot be part of a table's name. */
export async function findSilo(
  client: DynamoDBClient,
  context: Context,
  signal: AbortSignal,
): Promise<Silo | undefined> {
  const name = render(context.config.table, context.subject);
  const description = NAME.test(name) && (await describe(client, name, signal).catch(ifMissing(undefined)));
  return description ? { name, description } : undefined;
}

/** Why a table whose name fits the template is no tenant's, if the catalog says so. */
export function whyNoTenants(name: string, context: Context): string | undefined {
  const [pool] = peersBeside(context.config, context).find(([, peer]) => !isSilo(peer) && peer.table === name) ?? [];
  if (pool) return `is also the table of ${pool}`;
  return context.isDeclared(`dynamodb:${name}:`) ? 'is declared in noTenantData' : undefined;
}

/** By its indexes, which also shows a restored copy, and the table of another Closeout in the account. */
function isControlTable({ description: { AttributeDefinitions = [] } }: Silo): boolean {
  const keys = Object.values(INDEXES).flatMap(({ partition, sort }) => [partition, sort]);
  return keys.every((key) => AttributeDefinitions.some(({ AttributeName }) => AttributeName === key));
}

/** The tenant's table, if it has one. Throws `Unverifiable` if that may not be deleted. */
export async function deletableSilo(
  client: DynamoDBClient,
  context: Context,
  signal: AbortSignal,
): Promise<Silo | undefined> {
  const silo = await findSilo(client, context, signal);
  if (!silo) return undefined;
  const table = `The table that ${context.config.table} names for this tenant`;
  const why = isControlTable(silo) ? "is Closeout's own" : whyNoTenants(silo.name, context);
  if (why)
    throw new Unverifiable(`${table} ${why}, so it is not one tenant's. Correct the catalog, or attest the resource.`);
  const { DeletionProtectionEnabled, TableStatus = 'ACTIVE' } = silo.description;
  if (DeletionProtectionEnabled) {
    throw new Unverifiable(
      `${table} has deletion protection, which Closeout does not switch off. Switch it off, then resume.`,
    );
  }
  if (IN_TRANSITION.includes(TableStatus)) throw new Fault('unavailable', `${table} is still ${TableStatus}.`);
  return silo;
}

export function isReadable({ description: { TableStatus = 'ACTIVE' } }: Silo): boolean {
  return !UNREADABLE.includes(TableStatus);
}

export function keyOf({ description: { KeySchema = [] } }: Silo): string[] {
  return KeySchema.flatMap(({ AttributeName }) => AttributeName ?? []);
}

/** Its items, with at least their keys and `attributes`. */
export async function readSilo(
  client: DynamoDBClient,
  silo: Silo,
  attributes: readonly string[],
  page: { readonly from: readonly Lane[] | undefined; readonly limit: number },
  signal: AbortSignal,
): Promise<ReadPage> {
  if (!isReadable(silo)) return { items: [] };
  return readPage(client, everyItem(silo.name, keyOf(silo), attributes), page.from, page.limit, signal);
}

/** Throws `Unverifiable` if `noTenantData` declares one of these items, since the table would take it along. */
export function requireUndeclared(silo: Silo, items: readonly WireItem[], { config, isDeclared }: Context): void {
  const [partitionKey = ''] = keyOf(silo);
  if (!items.some((item) => isDeclared(`dynamodb:${silo.name}:${textOf(item[partitionKey])}`))) return;
  throw new Unverifiable(
    `The table that ${config.table} names for this tenant holds items that noTenantData declares. Correct the catalog, or attest the resource.`,
  );
}

/** A page of the names of all the Region's tables, in order. */
export async function tableNames(
  client: DynamoDBClient,
  after: string | undefined,
  abortSignal: AbortSignal,
): Promise<{ readonly names: string[]; readonly next?: string }> {
  const reply = await client.send(new ListTablesCommand({ ExclusiveStartTableName: after }), { abortSignal });
  return { names: reply.TableNames ?? [], next: reply.LastEvaluatedTableName };
}
