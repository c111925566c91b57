import { DeleteTableCommand, DynamoDBClient, ResourceInUseException } from '@aws-sdk/client-dynamodb';
import { Fault } from '../../core/errors.js';
import { ifWithheld, requirePermit } from '../shared/permit.js';
import { watchUnanswered } from '../shared/unanswered.js';
import type { Erased, Eraser } from '../store.js';
import { deleteInBatches, MAX_PAGE } from './batch-delete.js';
import type { Lane } from './reader.js';
import { deletableSilo, ifMissing, keyOf, readSilo, requireUndeclared } from './silo.js';
import type { Context } from './tables.js';
import { pick, type WireItem } from './values.js';

/** A place in one table means nothing in a new one of the same name. */
type Position = { readonly tableId?: string; readonly lanes: readonly Lane[]; readonly found: boolean };

/** The table is emptied first, so that the backup which DynamoDB may take as it deletes a table holds nothing. */
export function siloEraser(context: Context): Eraser {
  const client = new DynamoDBClient({ ...context.aws });
  const withDoubt = watchUnanswered(client.middlewareStack);
  requirePermit(client.middlewareStack, context.permit);

  async function drop(TableName: string, abortSignal: AbortSignal): Promise<void> {
    await client.send(new DeleteTableCommand({ TableName }), { abortSignal }).catch((error: unknown) => {
      if (!(error instanceof ResourceInUseException)) throw error;
      throw new Fault('unavailable', `The tenant's table of ${context.config.table} is being changed.`);
    });
  }

  async function emptyAndDrop(name: string, keys: WireItem[], isLast: boolean, signal: AbortSignal): Promise<number> {
    const deleted = await deleteInBatches(client, name, keys, context, signal);
    if (isLast && deleted === keys.length) await drop(name, signal).catch(ifWithheld(undefined));
    return deleted;
  }

  return {
    async list(cursor, limit, signal) {
      const silo = await deletableSilo(client, context, signal);
      if (!silo) return { size: 0, erase: async () => ({ deleted: 0, alreadyAbsent: 0 }) };
      const { TableId: tableId } = silo.description;
      const from = (cursor as Position | undefined)?.tableId === tableId ? (cursor as Position | undefined) : undefined;
      const page = { from: from?.lanes, limit: Math.min(limit, MAX_PAGE) };
      const { items, next: lanes } = await readSilo(client, silo, [], page, signal);
      requireUndeclared(silo, items, context);
      const keys = items.map((item) => pick(item, keyOf(silo)));
      const found = Boolean(from?.found) || items.length > 0;
      // The last page is never empty, since it deletes the table. A table that had no items counts as one.
      const size = lanes ? items.length : Math.max(items.length, 1);

      async function erase(name: string, signal: AbortSignal): Promise<Erased> {
        if (found || lanes) return { deleted: await emptyAndDrop(name, keys, !lanes, signal), alreadyAbsent: 0 };
        await drop(name, signal);
        return { deleted: 1, alreadyAbsent: 0 };
      }

      return {
        size,
        next: lanes && { tableId, lanes, found },
        nextIsIndependent: true,
        erase: async (signal) =>
          withDoubt(await erase(silo.name, signal).catch(ifMissing({ deleted: 0, alreadyAbsent: size }))),
      };
    },
    close: async () => client.destroy(),
  };
}
