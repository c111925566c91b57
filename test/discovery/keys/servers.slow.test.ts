import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { expect, onTestFinished, test } from 'vitest';
import { startOpenSearch } from '../../../cli/local/servers/opensearch.js';
import { startRedis } from '../../../cli/local/servers/redis.js';
import { connect } from '../../stores/redis/fixture.js';
import { close, discover, expectSame } from './support.js';

const TENANTS = ['acme', 'acme-test', 'globex'];

test('a draft of a Redis database erases keys and members, and holds no password', async () => {
  const password = 'p@ss/word';
  const { url, stop } = await startRedis(console.error, { password });
  const { send } = await connect(url);
  onTestFinished(stop);
  const own = (id) => [`app:${id}:cart`, `cache:app:${id}:1`, `{${id}}:jobs`, `quota:${id}`];
  for (const key of [...TENANTS.flatMap(own), 'flags:dark']) await send('SET', key, 'x');
  for (const key of ['active', 'user:81:orgs', 'user:82:orgs']) await send('SADD', key, ...TENANTS);
  await send('HSET', 'usage', ...TENANTS.flatMap((id) => [id, 5]));

  const draft = await discover({ redis: [url], tenant: ['acme'] });
  expect(draft.asked, draft.text).toEqual(['flags:*']);
  expect(draft.text).not.toMatch(/p@ss|p%40ss/);
  for (const Name of draft.advice[0].statements) {
    await new SecretsManager({}).createSecret({ Name, SecretString: JSON.stringify({ password }) });
  }
  await close(draft, 'acme');
  const [others, sets] = [TENANTS.slice(1), ['active', 'user:81:orgs', 'user:82:orgs']];
  expectSame(await send('KEYS', '*'), [...others.flatMap(own), ...sets, 'usage', 'flags:dark']);
  for (const key of sets) expectSame(await send('SMEMBERS', key), others);
  expectSame(await send('HKEYS', 'usage'), others);
});

test('a draft of a cluster erases by field, routing, member and index', async () => {
  const { url, stop } = await startOpenSearch(console.error);
  onTestFinished(stop);
  const call = async (method, path, body?) => {
    const headers = { 'content-type': 'application/json' };
    return (await fetch(`${url}/${path}`, { method, headers, body: JSON.stringify(body) })).json();
  };
  const put = (path, document) => call('PUT', path, document);
  for (const [n, id] of TENANTS.entries()) {
    await put(`orders/_doc/${n}`, { tenant_id: id });
    await put(`logs-2030.01.0${n + 1}/_doc/${n}`, { org: { id } });
    await put(`routed/_doc/${n}?routing=${id}`, { text: 'x' });
    await put(`docs-${id}/_doc/${n}`, { text: 'x' });
  }
  await put('orders/_doc/template', { text: 'x' });
  await put('people/_doc/1', { tenants: TENANTS });
  await put('help/_doc/1', { text: 'x' });
  await call('POST', '_refresh');

  const flags = { opensearch: [url], tenant: ['acme'] };
  const draft = await discover(flags);
  expect(draft.asked, draft.text).toEqual(['help:_id=*', 'orders:_id=*']);
  await close(draft, 'acme');
  await call('POST', '_refresh');
  const { hits } = (await call('GET', 'orders,logs-*,routed,docs-*,people,help/_search?size=100')).hits;
  expectSame(
    hits.map(({ _index, _id }) => `${_index}/${_id}`),
    [1, 2]
      .flatMap((n) =>
        ['orders', `logs-2030.01.0${n + 1}`, 'routed', `docs-${TENANTS[n]}`].map((index) => `${index}/${n}`),
      )
      .concat('orders/template', 'people/1', 'help/1'),
  );
  expect(hits.find(({ _index }) => _index === 'people')._source).toEqual({ tenants: TENANTS.slice(1) });
  const again = await discover({ ...flags, tenant: ['globex'] }, { existing: draft.catalog() });
  expect([again.resources, again.open]).toEqual([[], []]);
}, 600_000);
