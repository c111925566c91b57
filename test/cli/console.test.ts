import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { ApiClient } from '../../cli/api-client.js';
import { startConsole } from '../../cli/console/server.js';
import { bucket } from '../support/world.js';
import { blockedByMarkup, consoleFor, FORBIDDEN, manyResources } from './console-support.js';
import { servedWorld } from './served-world.js';
import * as situation from './situations.js';
import { runCli, runTyping } from './support.js';

const bearing = (secret) => ({ authorization: `Bearer ${secret}` });
const wordsOf = (markup) =>
  markup
    .replace(/<[^>]*>/g, ' ')
    .replace(/\s+/g, ' ')
    .replaceAll('&#39;', "'");

async function opened(options?) {
  const served = await servedWorld(options);
  const { link, stop } = await startConsole(new ApiClient(served.url));
  onTestFinished(stop);
  const { port, hash } = new URL(link);
  // Not fetch, which lets no caller set Host.
  async function send(path, headers = {}, method = 'GET', body?) {
    const [reply] = await once(request({ host: '127.0.0.1', port, path, method, headers }).end(body), 'response');
    return { status: reply.statusCode, headers: reply.headers, body: await text(reply) };
  }
  const ticket = hash.replace('#ticket=', '');
  const token = (await send('/token', bearing(ticket), 'POST')).body;
  const markup = async (place) => (await send(`/view?${place}`, bearing(token))).body;
  const view = async (place) => wordsOf(await markup(place));
  const search = async (typed) => wordsOf((await send('/search', bearing(token), 'POST', typed)).body);
  return { ...served, search, port, send, ticket, token, markup, view };
}

test("signs nothing without this run's token, and trades the link's ticket only once", async () => {
  const { send, ticket, token, requests } = await opened();
  for (const headers of [{}, bearing(ticket), bearing((await opened()).token), bearing('é'.repeat(43))]) {
    expect((await send('/view', headers)).status).toBe(401);
    expect((await send('/search', headers, 'POST', 'acme')).status).toBe(401);
    expect((await send('/token', headers, 'POST')).status).toBe(401);
  }
  expect(requests).toEqual([]);
  expect((await send('/view', bearing(token))).status).toBe(200);
  expect(requests[0].headers.authorization).toMatch(/^AWS4-HMAC-SHA256 /);
  expect(JSON.stringify(requests)).not.toContain(token);
});

test('refuses another host, origin or site, even with the token', async () => {
  const { send, token, port, requests } = await opened();
  for (const foreign of [
    { host: `rebound.invalid:${port}` },
    { host: '127.0.0.1:1' },
    { origin: 'https://other.invalid' },
    { origin: 'http://127.0.0.1:1' },
    { origin: 'null' },
    { 'sec-fetch-site': 'cross-site' },
    { 'sec-fetch-site': 'same-site' },
  ]) {
    for (const path of ['/', '/view']) expect((await send(path, { ...bearing(token), ...foreign })).status).toBe(403);
  }
  expect(requests).toEqual([]);
  expect((await send('/')).headers).toMatchObject({
    'content-security-policy': expect.stringMatching(/^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/),
    'referrer-policy': 'no-referrer',
    'cache-control': 'no-store',
  });
});

test('cannot be made to call a route of the caller’s choice', async () => {
  const { send, token, requests } = await opened();
  for (const [method, path] of [
    ['POST', '/v1/pause'],
    ['GET', '/v1/deletions'],
    ['POST', '/view'],
    ['GET', '/view?view=job&id=../pause/audit'],
    ['GET', '/view?view=reveal'],
  ]) {
    expect((await send(path, bearing(token), method)).status).toBe(404);
  }
  expect(new Set(requests.map(({ method, url }) => `${method} ${url}`))).toEqual(new Set(['GET /v1/pause']));
});

test('says why a job is blocked and what to run, and keeps text as text', async () => {
  const served = await opened();
  const id = await blockedByMarkup(served);
  expect(await served.view(`view=job&id=${id}`)).toMatch(/BLOCKED.*drift:.*closeout resume .*closeout attest /);
  for (const place of ['view=jobs', `view=job&id=${id}`]) {
    const markup = await served.markup(place);
    expect(markup).toContain('&lt;img src=x');
    expect(markup).not.toMatch(/<img|<script/);
  }
});

test('checks the certificate and the chain, and says when either has been changed', async () => {
  const { world, wire, view } = await opened();
  const place = `view=job&id=${(await world.close('acme')).deletionJobId}`;
  expect(await view(place)).toMatch(/1 of 1 resource erased, 1 item deleted.*Signature good.*hash follows/);
  wire.edit = (reply) => {
    if (reply.body.jws) reply.body.jws = reply.body.jws.replace('.ey', '.ez');
    if (reply.body.records) reply.body.records[1].actor = 'someone';
    return reply;
  };
  expect(await view(place)).toMatch(/Do not trust the certificate.*chain is broken. Record 2 has been changed/);
});

test('names a missing grant in its part alone, and says when the API is down or paused', async () => {
  const { world, wire, view } = await opened();
  const place = `view=job&id=${(await world.close('acme')).deletionJobId}`;
  await world.call('POST', '/v1/pause');
  wire.edit = (reply, path) => (/audit|payouts/.test(path) ? FORBIDDEN : reply);
  expect(await view(place)).toMatch(/pause has been on.*VERIFIED.*may not read the timeline. It needs grantAudit/);
  expect(await view('view=payouts')).toContain('It needs grantPayouts');
  wire.edit = () => 'drop';
  expect(await view('view=jobs')).toContain('Could not read the jobs: the API is down');
});

test('folds a graph of 200 resources into a few boxes, and lists every one', async () => {
  const { world, markup } = await opened({ resources: manyResources() });
  const page = await markup(`view=job&id=${await world.submit('acme')}`);
  expect(page.match(/<rect/g)).toHaveLength(28);
  expect(page.match(/\d+(?= more<\/text>)/g)).toEqual(['114', '24', '24', '14']);
  expect(page.match(/s3:\/\//g)).toHaveLength(200);
});

test('draws no arrow that two others imply', async () => {
  const resources = { a: bucket('a'), b: bucket('b', { after: ['a'] }), c: bucket('c', { derivedFrom: ['b'] }) };
  const { world, markup } = await opened({ resources });
  expect((await markup(`view=job&id=${await world.submit('acme')}`)).match(/<path/g)).toHaveLength(2);
});

test('shows the lease of every shard, and amounts to the last digit', async () => {
  const { wire, view } = await opened({ settlement: { period: '1d', retention: '7y', shards: 2 } });
  expect(await view('view=leases')).toMatch(/reconciliation free.*settlement-0 free.*settlement-1 free/);
  const amounts = { USD: '5', JPY: '1250', KWD: '9007199254740993001', QQQ: '7' };
  const payouts = Object.entries(amounts).map(([currency, amount]) => ({ state: 'pending', currency, amount }));
  wire.edit = (reply, path) => (path.includes('payouts') ? { body: { payouts } } : reply);
  expect(await view('view=payouts')).toMatch(
    /0\.05 USD.*1,250 JPY.*9,007,199,254,740,993\.001 KWD.*7 minor units of QQQ/,
  );
});

test('answers whether a tenant has been deleted, and puts its id in no URL and no page', async () => {
  const served = await opened({ resources: situation.THREE_STORES });
  const { world, search, requests } = served;
  const answers = [await search('acme')];
  await situation.cancelled(served);
  answers.push(await search('acme'));
  const id = await world.submit('acme', { reference: 'DSR-7' });
  answers.push(await search('acme'));
  await world.drain();
  answers.push(await search('acme'), await search('ACME'), await search('DSR-7'), await search(id));
  await situation.comeBack(served);
  answers.push(await search('acme'));
  await world.tenant('reopen');
  answers.push(await search('acme'), await search('acme\u200b'), await search('<img src=x>'));
  expect(answers).toEqual(
    [
      /never seen this/,
      /has not been deleted\. Its job was cancelled/,
      /has not been deleted yet/,
      /has been deleted\. That was verified on 2020-01-01/,
      /never seen this.*in lower case/,
      new RegExp(`${id} VERIFIED reference DSR-7`),
      new RegExp(`${id} VERIFIED the job's id`),
      /data may be back/,
      /deleted, and then reopened.*certificate has been withdrawn/,
      /invisible/,
      /never seen this/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(answers[0]).not.toMatch(/\bopen\b/);
  expect(JSON.stringify([answers, requests.map(({ url }) => url)])).not.toMatch(/acme|img src/i);
});

test('says in the list, and at the top of the page, that the certificate is withdrawn and the tenant reopened', async () => {
  const served = await opened({ resources: situation.THREE_STORES });
  const id = await situation.withdrawnAndReopened(served);
  const both = `${id} VERIFIED certificate withdrawn tenant reopened`;
  expect(await served.view('view=jobs')).toContain(both);
  const page = await served.view(`view=job&id=${id}`);
  expect(page).toContain(both);
  expect(page).toMatch(/1 of 3 resources erased.*files-bucket s3 1 holds data.*orders-bucket s3 1 holds data/);
});

test.each([
  ['offers no cancel for a paused job that has erased', situation.pausedAfterErasing, /closeout pause lift/, /cancel/i],
  ['shows nothing as pending in a cancelled job', situation.cancelled, /It erased nothing.*not erased/, /pending/],
  [
    'names a paused lease',
    situation.leasePaused,
    /lease settlement is paused.*closeout lease resume settlement/,
    /BLOCKED/,
  ],
  ['names a payout', (each) => situation.owing(each, '990'), /9\.90 USD.*payouts result \w{32}.*RESULT : paid/, /acme/],
])('%s', async (_, arrange, wanted, unwanted) => {
  const served = await opened({ settlement: situation.SETTLEMENT });
  const page = await served.view(`view=job&id=${await arrange(served)}`);
  expect(page).toMatch(wanted);
  expect(page).not.toMatch(unwanted);
});

test('says at the top that an audit chain which was cut short is broken', async () => {
  const { world, wire, view } = await opened();
  const place = `view=job&id=${(await world.close('acme')).deletionJobId}`;
  for (const end of [-1, 2]) {
    wire.edit = (reply) => (reply.body.records ? { body: { records: reply.body.records.slice(0, end) } } : reply);
    expect(await view(place)).toMatch(/The audit chain is broken. It ends at record \d.*Data map/);
  }
});

test("the pause banner's commands run as they are pasted, in a shell that has no variables set", async () => {
  const { world, markup, url } = await opened({ policy: { maxStartsPerHour: 1 } });
  await world.close('acme');
  const { deletionJobId: id } = await world.close('acme-test');
  const commands = (await markup('view=jobs')).match(/(?<=<pre><bdi>)closeout [^<]*/g);
  expect(commands).toEqual([
    `closeout cancel --paused --dry-run --api ${url}/`,
    `closeout pause lift --allow 1 --api ${url}/`,
  ]);
  const [list, lift] = commands.map((line) => line.split(' ').slice(1));
  expect((await runCli(list)).stdout).toContain('It would cancel 1 job');
  expect((await runTyping(lift, 'lift\r')).code).toBe(0);
  await world.drain();
  expect((await world.job(id)).state).toBe('VERIFIED');
});

test('says in words that settlement is off, or that there is no such job', async () => {
  const { view } = await opened();
  const pages = [await view('view=payouts'), await view(`view=job&id=${crypto.randomUUID().replace(/\d/g, 'a')}`)];
  expect(pages).toEqual([expect.stringContaining('Settlement is off'), expect.stringContaining('no deletion job')]);
  expect(pages.join()).not.toMatch(/\b40[49]\b/);
});

test('maps 150 tables as one store, with its deadline and what is retained, linked, declared or unaccounted for', async () => {
  const { resources } = situation.manyTables(150);
  resources.invoices_3.retain = { for: '7y', approvedBy: 'finance', inaccessibleBecause: 'Archived.' };
  const noTenantData = [{ match: 'postgres:public.plans', reason: 'Prices.' }];
  const { world, stores, view } = await opened({ resources, noTenantData, policy: { deadline: '30d' } });
  const stray = { match: 'postgres:public.acme_notes', why: 'No resource names it.', uncatalogued: true };
  stores.before = async (operation) => (operation === 'drift' ? [stray] : undefined);
  const page = await view(`view=job&id=${(await world.close('acme')).deletionJobId}`);
  expect(page).toMatch(/Due by 2020-01-31 00:00:00 at risk/);
  expect(page).toMatch(
    /billing-eraser postgres 1 unaccounted for 1 stopped 1 retained 148 pending 15 linked 1 declared/,
  );
  expect(page).toContain('143 more resources');
  expect(page).not.toContain('acme');
});

test('the command refuses a port that is taken, and ends on Ctrl-C', async () => {
  const { url } = await servedWorld();
  const { link, child, ended } = await consoleFor(url);
  const second = await runCli(['console', '--api', url, '--port', new URL(link).port]);
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining('address already in use') });
  child.kill('SIGINT');
  expect((await ended).code).toBe(0);
});
