import { createHash, createHmac, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, request as send } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { sessionFor } from '../aws-access.js';
import { erase, inspect } from '../harness.js';

export const KEYWORD = { type: 'keyword' };

export const ABSENT = { status: 'absent' };
export const present = (count) => ({ status: 'present', count });
export const unverifiable = (why) => ({ status: 'unverifiable', why: expect.stringMatching(why) });
export const doc = (_id, tenant_id, rest?) => ({ _id, tenant_id, ...rest });
export const PAIR = [doc('mine', 'acme'), doc('theirs', 'acme-test')];

export const errorBody = (type, reason) => JSON.stringify({ error: { type, reason } });

/** A loopback proxy. `wire.requests` holds what was sent; `wire.edit(request, forward)` may change it or its reply. */
async function proxyTo(url) {
  const forward = async ({ method, path, headers, body }) => {
    const [reply] = await once(send(new URL(path, url), { method, headers }).end(body), 'response');
    return { status: reply.statusCode, body: await text(reply) };
  };
  const wire = { requests: [], edit: (request, forward) => forward(request) };
  const proxy = createServer(async (incoming, outgoing) => {
    const { method, url: path, headers } = incoming;
    const request = { method, path, headers, body: await text(incoming) };
    wire.requests.push(request);
    const reply = await wire.edit(request, forward);
    if (reply) outgoing.writeHead(reply.status).end(reply.body);
    else outgoing.destroy();
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    proxy.close().closeAllConnections();
  });
  return { wire, url: `http://127.0.0.1:${proxy.address().port}` };
}

/** The pattern `PREFIX-docs-*` on the server at `url`. In paths, `~` stands for `PREFIX-`. No index refreshes by itself. */
export async function openSearchFixture(url, fields = {}) {
  const prefix = `t${randomUUID().slice(0, 8)}x`;
  const named = (name) => name.replaceAll('~', `${prefix}-`);
  async function call(method, path, body?) {
    const payload = Array.isArray(body)
      ? body.map((line) => `${JSON.stringify(line)}\n`).join('')
      : JSON.stringify(body);
    const headers = { 'content-type': 'application/json' };
    const reply = await fetch(`${url}/${named(path)}`, { method, headers, body: payload && named(payload) });
    const json = await reply.json();
    if (!reply.ok || json.errors) throw new Error(JSON.stringify(json));
    return json;
  }
  onTestFinished(async () => {
    await call('DELETE', '_data_stream/~*');
    await fetch(named(`${url}/_index_template/~*`), { method: 'DELETE' });
    await call('DELETE', '~*?expand_wildcards=all');
  });

  /** Each is a document, with its `_id` and `routing` if it has them. */
  const put = (index, documents) =>
    call(
      'POST',
      `${index}/_bulk`,
      documents.flatMap(({ _id, routing, ...source }) => [{ [_id ? 'index' : 'create']: { _id, routing } }, source]),
    );
  async function all() {
    await call('POST', '~*/_refresh?expand_wildcards=open,hidden');
    const { hits } = await call('GET', '~*/_search?expand_wildcards=open,hidden&size=10000&version=true');
    return hits.hits.sort((a, b) => `${a._index}/${a._id}`.localeCompare(`${b._index}/${b._id}`));
  }
  const create = (index, tenant_id = KEYWORD, { settings, mappings, ...rest } = {}, query = '') =>
    call('PUT', `${index}${query}`, {
      settings: { number_of_replicas: 0, refresh_interval: -1, ...settings },
      mappings: { properties: { tenant_id }, ...mappings },
      ...rest,
    });

  const proxy = await proxyTo(url);
  const { wire } = proxy;
  const answer = (errorClass, status, bodyOf) => ({
    errorClass,
    cause: async (quote) => {
      wire.edit = async () => status && { status, body: bodyOf(quote) };
    },
  });
  return {
    named,
    call,
    create,
    put,
    all,
    wire,
    ids: async () => (await all()).map(({ _id }) => _id),
    config: {
      kind: 'opensearch',
      url: proxy.url,
      field: 'tenant_id',
      ...fields,
      index: named(fields.index ?? '~docs-*'),
    },
    aws: (config, request) => (config.secret || config.auth ? sessionFor(config, request) : { region: 'us-east-1' }),
    seed: (tenantId, count, mark = 'text') =>
      put(
        '~docs-1',
        Array.from({ length: count }, (_, n) => ({ _id: `${tenantId}/${mark} ${n}`, tenant_id: tenantId, body: mark })),
      ),
    dump: async (tenantId) => (await all()).filter(({ _id }) => _id.startsWith(`${tenantId}/`)),
    tellsAbsent: true,
    faults: [
      answer('throttled', 429, (quote) => errorBody('rejected_execution_exception', quote)),
      answer('access-denied', 403, (quote) => errorBody('security_exception', quote)),
      answer('credentials-expired', 401, (quote) => quote),
      answer('credentials-expired', 403, (quote) => `The security token included in the request is expired ${quote}`),
      answer('not-found', 404, (quote) => quote),
      answer('unavailable', 503, (quote) => errorBody('search_phase_execution_exception', quote)),
      answer('unexpected', 200, (quote) => `<html>${quote}</html>`),
      answer('unavailable', undefined, () => ''),
    ],
  };
}

/** With these documents in `~docs-1`. `index` is the body that creates it. */
export async function fixtureHolding(url, documents, { mapping = KEYWORD, index, ...fields } = {}) {
  const store = await openSearchFixture(url, fields);
  await store.create('~docs-1', mapping, index);
  if (documents.length > 0) await store.put('~docs-1', documents);
  return store;
}

/** The verifier says why, the eraser refuses for the same reason, and nothing changes. */
export async function expectBlocked(store, why, tenantId = 'acme', options = {}) {
  const before = await store.all();
  expect(await inspect(store, tenantId, options)).toEqual(unverifiable(why));
  await expect(erase(store, tenantId, options)).rejects.toMatchObject({
    errorClass: 'refused',
    message: expect.stringMatching(why),
  });
  expect(await store.all()).toEqual(before);
}

/** Passes each reply to a path that ends in `operation` through `change`, as JSON. */
export function editReplies({ wire }, operation, change) {
  wire.edit = async (request, forward) => {
    const reply = await forward(request);
    if (!request.path.split('?')[0].endsWith(operation) || reply.status !== 200) return reply;
    return { status: 200, body: JSON.stringify(change(JSON.parse(reply.body))) };
  };
}

/** The SigV4 signature of a request as it arrived, worked out without the product's signer. */
export function signatureOf({ method, path, headers, body }, secretAccessKey) {
  const [, scope, signed] = /Credential=[^/]+\/(\S+), SignedHeaders=(\S+),/.exec(headers.authorization);
  const hash = (data) => createHash('sha256').update(data).digest('hex');
  const hmac = (key, data) => createHmac('sha256', key).update(data).digest();
  const [pathname, search = ''] = path.split('?');
  const canonical = [
    method,
    pathname.replaceAll('%', '%25'),
    search.split('&').sort().join('&'),
    ...signed.split(';').map((name) => `${name}:${headers[name]}`),
    '',
    signed,
    hash(body),
  ];
  const toSign = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, hash(canonical.join('\n'))];
  return hmac(scope.split('/').reduce(hmac, `AWS4${secretAccessKey}`), toSign.join('\n')).toString('hex');
}
