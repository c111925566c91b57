import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { entriesOf } from '../../cli/demo/ledger.js';
import { describeApi } from '../../lib/api/openapi.js';
import { listOldLedgers } from '../../lib/settlement/reconciliation/old-ledgers.js';
import { serve, start, temporaryFolder } from '../cli/support.js';
import { createControlTable } from '../support/control-table.js';
import { OPERATOR, SkippingTime, seededWorld } from '../support/world.js';
import { installSchemathesis, SETTINGS } from './openapi-fuzzer.js';

function operationsOf({ paths }) {
  return Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ route: `${method.toUpperCase()} ${path}`, ...operation })),
  );
}

/** Prepares a world in which every operation can succeed, and returns the path parameter and body that do it. */
async function prepare({ world, stores }) {
  const stopped = async (tenantId) => {
    stores.put('files', `${tenantId}/1`);
    stores.before = async (operation) => (operation === 'drift' ? [{ match: 'copy', why: 'A stray.' }] : undefined);
    const { deletionJobId } = await world.close(tenantId);
    stores.before = async () => undefined;
    return deletionJobId;
  };
  const closed = async (tenantId) => {
    stores.put('files', `${tenantId}/1`);
    return (await world.close(tenantId)).deletionJobId;
  };
  const entries = [...entriesOf('payee', 'a', [500], world.now), ...entriesOf('debtor', 'a', [-500], world.now)];
  for (const tenantId of ['approved', 'declined']) entries.push(...entriesOf(tenantId, 'a', [5000], world.now));
  await world.call('POST', '/v1/ledger/entries', { entries });
  for (const tenantId of ['payee', 'debtor', 'approved', 'declined', 'returning']) await closed(tenantId);
  const [verified, blocked] = [await closed('gone'), await stopped('blocked')];
  const [{ payoutId }] = (await world.call('GET', '/v1/payouts?state=pending')).body.payouts;
  const [approved, declined] = (await world.call('GET', '/v1/approvals')).body.payouts;
  const { statements } = (await world.call('POST', '/v1/statements/search', { tenantId: 'payee' })).body;
  const [{ account, currency, period }] = statements;
  await listOldLedgers({ ...world.as('reconciliation'), scanKeys: async () => ({ keys: [] }) });
  const { reconciliationId } = (await world.call('POST', '/v1/reconciliations', {})).body;
  stores.put('files', 'abandoned/1');
  const abandoned = await world.submit('abandoned');
  await world.drain(({ queue }) => queue === 'primary');
  await world.drain(({ queue }) => queue === 'coordinator');
  world.messages.length = 0;
  const hold = { tenantId: 'acme', holdId: 'case-1' };
  return {
    submitDeletion: { body: { tenantId: 'acme' } },
    getDeletion: { id: blocked },
    cancelDeletion: { id: await stopped('cancelled') },
    abandonDeletion: { id: abandoned, body: { statement: 'A mistake.', approvedBy: 'legal' } },
    resumeDeletion: { id: await stopped('resumed') },
    attestDeletion: { id: await stopped('attested'), body: { name: 'copy', statement: 'Empty.', approvedBy: 'legal' } },
    replayDeletion: { id: await closed('restored'), body: { tenantId: 'restored' } },
    revealTenant: { id: blocked },
    getCertificate: { id: verified },
    listDeletionAudit: { id: verified },
    placeHold: { body: hold },
    releaseHold: { body: hold },
    reopenTenant: { body: { tenantId: 'returning' } },
    bookEntries: { body: { entries: entriesOf('seller', 'a', [1], world.now) } },
    listStatements: { body: { tenantId: 'payee' } },
    reportPayout: { id: payoutId, body: { result: 'paid' } },
    approvePayout: { id: approved.payoutId, body: { amount: '5000' } },
    declinePayout: { id: declined.payoutId },
    listStatementEntries: { body: { tenantId: 'payee', account, currency, period } },
    writeOffDebts: { body: { tenantId: 'debtor', approvedBy: 'finance', reason: 'Too small.' } },
    getReconciliation: { id: reconciliationId },
    ...Object.fromEntries(['get', 'pause', 'resume', 'revoke'].map((verb) => [`${verb}Lease`, { id: 'settlement' }])),
  };
}

test('Schemathesis finds the API true to its document, and every operation succeeds at least once', async () => {
  // An API of its own, on a table of its own, since this pauses and closes whatever it can name.
  const { table } = await createControlTable();
  const settlement = { period: '1d', retention: '7y', approveAbove: { USD: 1000 } };
  const seeded = seededWorld({ table, time: new SkippingTime(), settlement });
  const { world } = seeded;
  world.deps.reconciliation = { wake: async () => {} };

  const document = describeApi();
  const examples = await prepare(seeded);
  for (const { operationId, parameters, requestBody } of operationsOf(document)) {
    const { id, body } = examples[operationId] ?? {};
    if (id) parameters.find((parameter) => parameter.in === 'path').example = id;
    if (body) requestBody.content['application/json'].example = body;
  }

  const succeeded = new Set();
  const { url } = await serve(async ({ method, url: path, headers, body }) => {
    const request = new Request(`https://api.invalid${path}`, { method, body: method === 'POST' ? body : null });
    // As API Gateway does, it names a caller only for a request that is signed.
    const reply = await world.api.fetch(request, { actor: headers.authorization === 'signed' ? OPERATOR : undefined });
    if (reply.ok) succeeded.add(`${method} ${world.runtime.logs.findLast(({ route }) => route).route}`);
    return { status: reply.status, headers: Object.fromEntries(reply.headers), body: await reply.text() };
  });

  const cwd = temporaryFolder();
  writeFileSync(join(cwd, 'openapi.json'), JSON.stringify(document));
  writeFileSync(join(cwd, 'schemathesis.toml'), SETTINGS);
  const options = {
    url,
    header: 'Authorization: signed',
    checks: 'all',
    // It insists on 401, where API Gateway answers 403. `ignored_auth` checks the refusal.
    'exclude-checks': 'missing_required_header',
    phases: 'examples,coverage,fuzzing',
    seed: process.env.PROPERTY_SEED ?? 1,
    'max-examples': process.env.API_EXAMPLES ?? 10,
    'max-redirects': 0,
    'request-timeout': 120,
    'suppress-health-check': 'all',
    'generation-database': 'none',
  };
  const flags = Object.entries(options).map(([name, value]) => `--${name}=${value}`);
  const command = [...(await installSchemathesis()), 'run', 'openapi.json', '--no-shrink', ...flags];
  const { code, stdout, stderr } = await start(command, { cwd, env: { no_proxy: '127.0.0.1' } }).ended;
  expect(code, stdout + stderr).toBe(0);

  const routes = operationsOf(document).map(({ route }) => route.replace(/\{(\w+)\}/, ':$1'));
  expect(routes.filter((route) => !succeeded.has(route))).toEqual([]);
}, 900_000);
