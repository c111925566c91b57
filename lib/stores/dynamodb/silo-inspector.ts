import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { asInspection } from '../shared/unverifiable.js';
import type { Inspection, Inspector } from '../store.js';
import { INSPECTED_PAGE, type Lane } from './reader.js';
import { deletableSilo, findSilo, ifMissing, readSilo, requireUndeclared } from './silo.js';
import { type Context, unnamedReplicas } from './tables.js';

export function siloInspector(context: Context): Inspector {
  const client = new DynamoDBClient({ ...context.aws });

  async function inspect(from: readonly Lane[] | undefined, signal: AbortSignal): Promise<Inspection> {
    const silo = await deletableSilo(client, context, signal);
    if (!silo) return { status: 'absent' };
    const reading = readSilo(client, silo, [], { from, limit: INSPECTED_PAGE }, signal);
    const { items, next } = await reading.catch(ifMissing({ items: [], next: undefined }));
    requireUndeclared(silo, items, context);
    // A table with no items counts as one.
    return { status: 'present', count: from || next ? items.length : Math.max(items.length, 1), next };
  }

  return {
    inspect: (cursor, signal) => inspect(cursor as Lane[] | undefined, signal).catch(asInspection),
    drift: async (signal) => unnamedReplicas((await findSilo(client, context, signal))?.description ?? {}, context),
    close: async () => client.destroy(),
  };
}
