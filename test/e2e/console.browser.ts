import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { entriesOf } from '../../cli/demo/ledger.js';
import { blockedByMarkup, consoleFor, MARKUP, manyResources } from '../cli/console-support.js';
import { servedWorld } from '../cli/served-world.js';
import * as situation from '../cli/situations.js';
import { serve } from '../cli/support.js';
import { launchChromium } from '../support/chromium.js';
import { api, newTenant, outcomeOf, seed, stack } from './harness.js';

const DESKTOP = { width: 1200, height: 900 };
const PHONE = { width: 375, height: 700 };

let browser;

beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

async function newPage() {
  const context = await browser.newContext({ viewport: DESKTOP });
  context.setDefaultTimeout(90_000);
  onTestFinished(() => context.close());
  return context.newPage();
}

async function open(apiUrl) {
  const cli = await consoleFor(apiUrl);
  const page = await newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  await page.goto(cli.link);
  await page.getByRole('heading', { name: 'Jobs' }).waitFor();
  return { ...cli, page, faults };
}

const sees = (page, words) => page.getByText(words).first().waitFor();
const follow = (page, name) => page.getByRole('link', { name, exact: true }).click();
const partOf = (page, name) => page.getByRole('region', { name }).innerText();

/** Saved only where SCREENSHOTS names a folder. */
async function photograph(page, name, fullPage = true) {
  if (!process.env.SCREENSHOTS) return;
  await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), fullPage });
}

/** On a phone, nothing but the graph may reach past the edge of the screen. */
async function expectToFit(page, name) {
  await photograph(page, name);
  await page.setViewportSize(PHONE);
  await photograph(page, `${name}-phone`);
  const cutOff = `[...document.querySelectorAll('header *, main *:not(svg, svg *)')]
    .filter((each) => each.checkVisibility() && each.getBoundingClientRect().right > ${PHONE.width})
    .map((each) => each.outerHTML.slice(0, 80))`;
  expect(await page.evaluate(cutOff)).toEqual([]);
  await page.setViewportSize(DESKTOP);
}

async function search(page, text) {
  await page.getByRole('searchbox').fill(text);
  await page.keyboard.press('Enter');
}

test('follows a job of the deployed stack from its debt to its certificate, without a reload', async () => {
  const [tenantId, payee] = [newTenant(), newTenant()];
  await seed(tenantId, payee);
  const entries = [...entriesOf(tenantId, 'a', [-4200], Date.now()), ...entriesOf(payee, 'a', [123_456], Date.now())];
  await api.post('/v1/ledger/entries', { entries });
  await api.post('/v1/deletions', { tenantId: payee });
  const job = await outcomeOf(await api.post('/v1/deletions', { tenantId, reference: 'SUPPORT-4821' }));
  const { page, faults } = await open(stack.api);
  await follow(page, job.deletionJobId);
  expect(await partOf(page, 'What to do')).toMatch(/owes 42\.00 USD.*closeout write-off/s);
  await expectToFit(page, 'debt');

  await api.post('/v1/tenants/write-off', { tenantId, approvedBy: 'finance', reason: 'Too small to collect.' });
  await sees(page, "good, by the deployment's key");
  expect(await partOf(page, 'Data map')).toMatch(/verified.*absent/s);
  expect(await page.content()).not.toContain(tenantId);
  await expectToFit(page, 'verified');

  await follow(page, 'Payouts');
  await sees(page, '1,234.56 USD');
  await expectToFit(page, 'payouts');
  await follow(page, 'Leases');
  await sees(page, 'reconciliation');
  expect(faults).toEqual([]);
});

test('the link leaves the address bar and works once, and no other page can use the console', async () => {
  const { url, requests } = await servedWorld();
  const { page, link } = await open(url);
  const { origin } = new URL(link);
  expect(page.url()).toBe(`${origin}/`);
  await page.reload();
  await sees(page, 'There are no jobs.');
  const token = await page.evaluate("localStorage.getItem('token')");

  const site = await serve(() => ({ headers: { 'content-type': 'text/html' }, body: '<p>Another site</p>' }));
  await page.goto(site.url);
  const signed = requests.length;
  const read = `fetch('${origin}/view', { headers: { authorization: 'Bearer ${token}' } }).then(() => 'read', () => 'refused')`;
  expect(await page.evaluate(read)).toBe('refused');
  await page.evaluate(`location = '${origin}/#view=payouts'`);
  await sees(page, 'Refused.');

  const outsider = await newPage();
  await outsider.goto(link);
  await sees(outsider, 'A link opens the console once');
  expect(requests).toHaveLength(signed);
});

test('is worked by keyboard, keeps the focus through a refresh, and shows markup as text', async () => {
  const served = await servedWorld();
  const id = await blockedByMarkup(served);
  for (let n = 0; n < 50; n++) await served.world.time.advance(1000).then(() => served.world.submit(`t${n}`));
  const { page, faults } = await open(served.url);
  await expectToFit(page, 'jobs');
  await follow(page, 'Next page');
  await sees(page, id);
  await page.getByRole('link', { name: 'BLOCKED' }).press('Enter');
  await page.getByRole('link', { name: 'First page' }).waitFor({ state: 'detached' });
  expect(await page.locator('[aria-current=true]').allInnerTexts()).toEqual(['Jobs', 'BLOCKED']);
  const focused = () => page.evaluate('document.activeElement.textContent');
  for (let presses = 0; presses < 10 && (await focused()) !== id; presses++) await page.keyboard.press('Tab');

  await served.closeout('pause', 'all');
  await sees(page, 'The global pause has been on');
  expect(await focused()).toBe(id);
  await page.keyboard.press('Enter');
  expect(await partOf(page, 'What to do')).toContain('closeout reveal');
  expect(await page.locator('#view').innerText()).toContain(MARKUP);
  expect(await focused()).toBe(`Job ${id}`);
  expect(await page.locator('#view img, #view script').count()).toBe(0);
  await expectToFit(page, 'markup');
  expect(faults).toEqual([]);
});

test('keeps its place among 200 resources in the dark, and says when the API or the console has gone', async () => {
  const { world, url, wire } = await servedWorld({ resources: manyResources() });
  const id = await world.submit('acme');
  let tasks = 0;
  await world.drain(({ queue }) => !['coordinator', 'verify'].includes(queue) && ++tasks > 60);
  const { page, child } = await open(url);
  await page.emulateMedia({ colorScheme: 'dark' });
  await follow(page, id);
  await page.getByText('188 more stores').click();
  await photograph(page, 'many', false);
  expect(await page.evaluate('getComputedStyle(document.body).backgroundColor')).toBe('rgb(20, 23, 28)');

  await page.evaluate('scrollTo(0, 3000)');
  wire.edit = (reply) => (reply.body.resources ? { body: { ...reply.body, generation: 77077 } } : reply);
  await sees(page, '77077');
  expect(await page.evaluate('scrollY')).toBe(3000);

  wire.edit = () => 'drop';
  await sees(page, /The API is down.*stale/);
  expect(await page.locator('#view').innerText()).toContain('77077');
  await photograph(page, 'stale', false);
  wire.edit = (reply) => reply;
  await page.getByText('stale').waitFor({ state: 'hidden' });
  expect(await page.evaluate('scrollY')).toBe(3000);

  child.kill('SIGINT');
  await sees(page, 'The console has stopped');
});

test('finds a tenant, a reference and a job, and leaves the id in no address, title, history or storage', async () => {
  const served = await servedWorld({ resources: situation.THREE_STORES, policy: { deadline: '30d' } });
  const id = await situation.withdrawnAndReopened(served);
  const { page, seen, faults } = await open(served.url);
  const traces = [];
  page.on('request', (request) => traces.push(request.url()));
  const trace = async () =>
    traces.push(await page.evaluate('[location.href, document.title, history.state, localStorage, sessionStorage]'));

  for (const [text, answer] of [
    ['acme-co', 'never seen this'],
    ['SUPPORT-4821', 'reference'],
    [id, "the job's id"],
    [' acme ', 'deleted, and then reopened'],
  ]) {
    await search(page, text);
    await page
      .locator('main')
      .getByText(answer, { exact: answer === 'reference' })
      .waitFor();
    await trace();
  }
  await expectToFit(page, 'search');
  await follow(page, id);
  await sees(page, 'The certificate has been withdrawn, and the tenant reopened.');
  await expectToFit(page, 'reopened');
  await page.goBack();
  await sees(page, 'deleted, and then reopened');
  await page.reload();
  await sees(page, 'A search is not kept');
  expect(await page.getByRole('searchbox').inputValue()).toBe('');

  const history = await (await page.context().newCDPSession(page)).send('Page.getNavigationHistory');
  expect(history.entries.length).toBeGreaterThan(5);
  expect(JSON.stringify([traces, history, seen, served.requests.map(({ url }) => url)])).not.toContain('acme');
  expect(faults).toEqual([]);
});

test('goes Back to where the list was scrolled, and marks the page stale while the API is slow', async () => {
  const { world, url, wire } = await servedWorld({ policy: { gracePeriod: '7d', deadline: '30d' } });
  const oldest = await world.submit('acme');
  for (let n = 0; n < 40; n++) await world.time.advance(1000).then(() => world.submit(`t${n}`));
  const { page } = await open(url);
  await page.getByRole('link', { name: oldest }).scrollIntoViewIfNeeded();
  const position = await page.evaluate('scrollY');
  await follow(page, oldest);
  await sees(page, 'Data map');
  expect([position > 500, await page.evaluate('scrollY')]).toEqual([true, 0]);
  await page.goBack();
  await page.getByRole('heading', { name: 'Jobs' }).waitFor();
  expect(await page.evaluate('scrollY')).toBe(position);

  wire.edit = () => 'hang';
  await sees(page, /slow to answer.*stale/);
  expect(await page.getByRole('link', { name: oldest }).count()).toBe(1);
});

const { THREE_STORES, SETTLEMENT } = situation;
const paced = { resources: { ...THREE_STORES, files: { ...THREE_STORES.files, ratePerSecond: 50 } } };
const approving = { settlement: { ...SETTLEMENT, approveAbove: { USD: 1000 } } };

test.each([
  ['came-back', situation.cameBack, {}, '1 of 3 resources erased'],
  ['replay', situation.replayUnderPause, {}, '0 of 3 resources erased'],
  ['paused', situation.pausedAfterErasing, {}, 'It has begun to erase'],
  ['cancelled', situation.cancelled, {}, 'It erased nothing'],
  ['lease', situation.leasePaused, { settlement: SETTLEMENT }, 'is paused, so the ledger cannot close'],
  ['approval', (each) => situation.owing(each, '123456'), approving, '1,234.56 USD awaits approval'],
  ['erasing', situation.erasingAtLength, paced, /about \d+ s left/],
])('a job and the list fit a phone: %s', async (name, arrange, options, words) => {
  const served = await servedWorld({ resources: THREE_STORES, policy: { deadline: '30d' }, ...options });
  const id = await arrange(served);
  const { page } = await open(served.url);
  await expectToFit(page, `${name}-list`);
  await follow(page, id);
  await sees(page, words);
  await expectToFit(page, name);
});

test('shows a job of 150 tables in three screens, with a broken chain at the top', async () => {
  const { resources, addForeignKeys } = situation.manyTables(150);
  resources.invoices_147.retain = { for: '7y', approvedBy: 'finance', inaccessibleBecause: 'Archived.' };
  const noTenantData = ['plans', 'currencies', 'migrations', 'countries'].map((table) => ({
    match: `postgres:public.${table}`,
    reason: 'The same for every tenant.',
  }));
  const { world, url, wire } = await servedWorld({ resources: { ...resources, ...THREE_STORES }, noTenantData });
  addForeignKeys(world);
  const { deletionJobId: id } = await world.close('acme');
  wire.edit = (reply) => (reply.body.records ? { body: { records: reply.body.records.slice(0, 3) } } : reply);
  const { page } = await open(url);
  await follow(page, id);
  expect((await page.getByText('The audit chain is broken').first().boundingBox()).y).toBeLessThan(400);
  expect(await page.evaluate('document.documentElement.scrollHeight')).toBeLessThan(3 * DESKTOP.height);
  await expectToFit(page, 'tables');
  await page.getByText(/153 resources in \d+ steps/).click();
  await page.getByText('142 more resources').click();
  await expectToFit(page, 'tables-open');
});
