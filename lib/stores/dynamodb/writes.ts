import {
  type AttributeValue,
  ConditionalCheckFailedException,
  DeleteItemCommand,
  type DynamoDBClient,
  UpdateItemCommand,
} from '@aws-sdk/client-dynamodb';
import { inBatches } from '../../core/batches.js';
import { Placeholders } from '../../table/expressions.js';
import type { FieldValues } from '../kind.js';
import { attributeOf, pathExpression, pathIn, pathsOf } from './paths.js';
import type { Member, Selection } from './selection.js';
import { pick, type WireItem } from './values.js';

/** `changed` means that the item is no longer as it was read. The verifier sees whether it is still the tenant's. */
export type Outcome = 'erased' | 'absent' | 'changed';

interface Update {
  readonly expression: string;
  readonly conditions: readonly string[];
}

/** An expression may have 4 KB. */
const POSITIONS_PER_UPDATE = 10;
const MEMBER_ATTEMPTS = 5;

/** Holds while everything that made the item the tenant's is as it was read. */
function unchanged(names: readonly string[], item: WireItem, use: Placeholders): string[] {
  return names.flatMap((name) => {
    const value = attributeOf(item, name);
    if (value) return `${pathExpression(pathIn(item, name), use)} = ${use.wireValue(value)}`;
    return pathsOf(name).map((path) => `attribute_not_exists(${pathExpression(path, use)})`);
  });
}

function overwriting(set: FieldValues, item: WireItem, use: Placeholders): Update {
  const changes = Object.entries(set).map(([name, value]) => ({ at: pathExpression(pathIn(item, name), use), value }));
  const written = changes.flatMap(({ at, value }) => (value === null ? [] : `${at} = ${use.value(value)}`));
  const removed = changes.flatMap(({ at, value }) => (value === null ? at : []));
  const clauses = Object.entries({ SET: written, REMOVE: removed }).filter(([, each]) => each.length > 0);
  return { expression: clauses.map(([action, each]) => `${action} ${each.join(', ')}`).join(' '), conditions: [] };
}

function setOf(values: readonly AttributeValue[]): AttributeValue {
  if (values[0]?.B) return { BS: values.flatMap(({ B }) => (B ? [B] : [])) };
  return values[0]?.N ? { NS: values.flatMap(({ N }) => N ?? []) } : { SS: values.flatMap(({ S }) => S ?? []) };
}

/** Neither form writes the other members back, so whatever is added or removed meanwhile stays so. */
function removing(members: readonly Member[], item: WireItem, name: string, use: Placeholders): Update {
  const at = pathExpression(pathIn(item, name), use);
  const values = members.map(({ value }) => value);
  if (attributeOf(item, name)?.L) {
    return {
      expression: `REMOVE ${members.map(({ position }) => `${at}[${position}]`).join(', ')}`,
      conditions: members.map(({ position, value }) => `${at}[${position}] = ${use.wireValue(value)}`),
    };
  }
  const set = setOf(values);
  return {
    expression: `DELETE ${at} ${use.wireValue(set)}`,
    conditions: [
      `attribute_type(${at}, ${use.value(Object.keys(set).join())})`,
      `contains(${at}, ${use.wireValue(values[0] as AttributeValue)})`,
    ],
  };
}

/** Deletes the item, or updates it. Every condition fails for a missing item, so none is ever created. */
function write(
  client: DynamoDBClient,
  { config, layout, deciding }: Selection,
  item: WireItem,
  updateOf: ((use: Placeholders) => Update) | undefined,
  abortSignal: AbortSignal,
): Promise<unknown> {
  const use = new Placeholders();
  const update = updateOf?.(use);
  const pinned = deciding.filter((name) => !config.member || name !== config.attribute);
  const request = {
    TableName: config.table,
    Key: pick(item, layout.key),
    ConditionExpression: [...unchanged(pinned, item, use), ...(update?.conditions ?? [])].join(' AND '),
    ReturnValuesOnConditionCheckFailure: 'ALL_OLD' as const,
    ...use.used(),
  };
  return update
    ? client.send(new UpdateItemCommand({ ...request, UpdateExpression: update.expression }), { abortSignal })
    : client.send(new DeleteItemCommand(request), { abortSignal });
}

/** The item as it now is, if a condition failed. Any other error is thrown again. */
function itemInstead(error: unknown): WireItem | undefined {
  if (error instanceof ConditionalCheckFailedException) return error.Item;
  throw error;
}

async function removeMembers(
  client: DynamoDBClient,
  selection: Selection,
  listed: WireItem,
  signal: AbortSignal,
): Promise<Outcome> {
  const { attribute = '' } = selection.config;
  let item = listed;
  for (let attempt = 1; attempt <= MEMBER_ATTEMPTS; attempt++) {
    const members = await selection.membersIn([item], selection.claims.ownValues(), signal);
    if (members.length === 0) return 'absent';
    // From the end of a list, so that no removal moves a member that is still to go.
    const batches = attributeOf(item, attribute)?.L ? inBatches(members.toReversed(), POSITIONS_PER_UPDATE) : [members];
    try {
      for (const batch of batches) {
        await write(client, selection, item, (use) => removing(batch, item, attribute, use), signal);
      }
      return 'erased';
    } catch (error) {
      const current = itemInstead(error);
      if (!current) return 'absent';
      item = current;
    }
  }
  return 'changed';
}

/** Deletes, overwrites or takes members from one listed item, on condition that it is still the tenant's. */
export async function eraseItem(
  client: DynamoDBClient,
  selection: Selection,
  item: WireItem,
  signal: AbortSignal,
): Promise<Outcome> {
  const { set, member } = selection.config;
  if (member) return removeMembers(client, selection, item, signal);
  return write(client, selection, item, set && ((use) => overwriting(set, item, use)), signal).then(
    () => 'erased',
    (error: unknown) => (itemInstead(error) ? 'changed' : 'absent'),
  );
}
