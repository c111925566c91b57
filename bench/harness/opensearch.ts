import assert from 'node:assert/strict';
import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';

const PAIRS_PER_BULK = 2500;
const PROPERTIES = { tenant_id: { type: 'keyword' }, number: { type: 'long' }, body: { type: 'text' } };

export async function call(url: string, method: string, path: string, ...lines: object[]) {
  // The reply to _delete_by_query repeats a header for each of its batches.
  const options = { method, headers: { 'content-type': 'application/json' }, maxHeaderSize: 1 << 20 };
  const outgoing = request(`${url}/${path}`, options).end(lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
  const [incoming] = await once(outgoing, 'response');
  const reply = await json(incoming);
  assert(incoming.statusCode < 300 && !reply.errors, JSON.stringify(reply));
  return reply;
}

/** The tenants' documents take turns. */
export async function seed(url: string, name: string, documents: number, tenants = ['acme', 'acme-test']) {
  await call(url, 'PUT', name, { settings: { number_of_replicas: 0 }, mappings: { properties: PROPERTIES } });
  for (let first = 0; first < documents; first += PAIRS_PER_BULK) {
    const numbers = Array.from({ length: Math.min(PAIRS_PER_BULK, documents - first) }, (_, n) => first + n);
    const lines = numbers.flatMap((number) =>
      tenants.flatMap((tenant_id) => [
        { index: {} },
        { tenant_id, number, body: `Order ${number} was placed, paid for and sent on to the warehouse for packing.` },
      ]),
    );
    await call(url, 'POST', `${name}/_bulk?filter_path=errors`, ...lines);
  }
  await call(url, 'POST', `${name}/_refresh`);
  await call(url, 'POST', `${name}/_flush`);
}

/** The time that the shards have spent in searches and in deletes. */
export async function shardMsOf(url: string) {
  const { search, indexing } = (await call(url, 'GET', '_stats/search,indexing'))._all.total;
  return search.query_time_in_millis + search.fetch_time_in_millis + indexing.delete_time_in_millis;
}
