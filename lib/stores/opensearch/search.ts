import { z } from 'zod';
import { Fault } from '../../core/errors.js';
import { parseExactly } from '../coverage/json-fields.js';
import { type Client, parsed } from './client.js';
import type { Index } from './indexes.js';
import { listOf } from './names.js';

const HIT = z.object({
  _index: z.string(),
  _id: z.string(),
  _routing: z.string().optional(),
  _seq_no: z.number(),
  _primary_term: z.number(),
  _source: z.unknown().optional(),
  fields: z.record(z.string(), z.array(z.unknown())).optional(),
  matched_queries: z.array(z.string()).optional(),
});
export type Hit = z.infer<typeof HIT>;

const SHARDS = z.object({
  total: z.number(),
  successful: z.number(),
  failed: z.number(),
});
const REFRESHED = z.object({ _shards: SHARDS });
const FOUND = z.object({
  timed_out: z.boolean(),
  _shards: SHARDS,
  hits: z.object({ hits: z.array(HIT) }),
});

/** Makes every write so far searchable. It changes no document. */
export async function refresh(client: Client, indexes: readonly Index[], signal: AbortSignal): Promise<void> {
  // A refresh waits a minute for an unassigned primary, where a search fails at once.
  await search(client, indexes, { size: 0, query: { match_none: {} } }, signal);
  const { _shards } = await client.call({ path: [listOf(indexes), '_refresh'] }, REFRESHED, signal);
  // An unassigned replica is neither successful nor failed, and serves no search.
  if (_shards.failed > 0) throw new Fault('unavailable', `${_shards.failed} shards could not be refreshed.`);
}

/** The answer of every shard, or a fault. */
export async function search(
  client: Client,
  indexes: readonly Index[],
  request: object,
  signal: AbortSignal,
): Promise<Hit[]> {
  const query = {
    allow_partial_search_results: 'false',
    // A default pipeline may filter hits, and a replica that copies segments lags behind a refresh.
    ...(indexes.some(({ settings }) => settings['index.search.default_pipeline']) && { search_pipeline: '_none' }),
    ...(indexes.some(({ settings }) => settings['index.replication.type'] === 'SEGMENT') && { preference: '_primary' }),
  };
  const body = { _source: false, ...request, seq_no_primary_term: true, track_total_hits: false, timeout: '20s' };
  const answer = await client.send({ path: [listOf(indexes), '_search'], query, body }, signal);
  const reply = parsed(answer, FOUND, parseExactly);
  if (reply.timed_out) throw new Fault('timeout', 'The search timed out.');
  const { total, successful, failed } = reply._shards;
  if (failed > 0 || successful < total || total === 0) {
    throw new Fault('unavailable', `Only ${successful} of ${total} shards answered.`);
  }
  return reply.hits.hits;
}
