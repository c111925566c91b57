import { expect, test } from 'vitest';
import { HELP_DESK } from '../evidence/customer-worlds.js';
import { MARKUP } from './console-support.js';
import { servedWorld } from './served-world.js';
import { fileWith, runCli } from './support.js';

async function certified(options = HELP_DESK) {
  const served = await servedWorld(options);
  return { ...served, id: (await served.world.close('acme')).deletionJobId };
}

test("one command prints the customer's page, with a name that is neither sent nor signed", async () => {
  const { id, closeout, requests } = await certified();
  const { code, stdout, stderr } = await closeout('certificate', id, '--html', '--for', `Acme ${MARKUP}`);
  expect([code, stderr]).toEqual([0, '']);
  expect(stdout).toMatch(/Acme &lt;img.*not part of what is signed.*Helpdesk GmbH.*privacy@helpdesk\.example/s);
  expect(stdout).toMatch(/Uploaded files.*2 erased.*What is kept.*Invoices.*2027-01-.*Tax law.*File storage.*4 of 4/s);
  expect(stdout).not.toMatch(/<img|<script|-bucket|desk-prod|thumbs|eu-west|Dana/);
  expect(JSON.stringify(requests)).not.toContain('Acme');
});

test("verify checks a customer's certificate offline, says which it is, and ties it to the full one", async () => {
  const { world, id, closeout } = await certified();
  const save = async (...args) => fileWith((await closeout(...args)).stdout);
  const [key, customer, full] = [
    await save('keys'),
    await save('certificate', id, '--audience', 'customer', '--json'),
    await save('certificate', id, '--jws'),
  ];
  const verify = (...args) => runCli(['verify', ...args, '--key', key]);
  expect(await verify(customer, '--full', full, '--audit', fileWith({ records: await world.audit(id) }))).toEqual({
    code: 0,
    stdout: expect.stringMatching(/^This is the customer's certificate.*Uploaded files +2 erased/s),
    stderr: expect.stringMatching(/issued with that full certificate.*chain is whole/s),
  });
  expect(await verify(full, '--html', '--for', 'Acme')).toMatchObject({ code: 2, stdout: '' });

  await world.actAndDrain(id, 'replay');
  const later = await verify(customer, '--full', await save('certificate', id, '--jws'));
  expect(later).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining('not issued together') });
});

test('says when there is no issuer, and prints nothing if the API answers with the full certificate', async () => {
  const { world, id, wire, closeout } = await certified({} as never);
  expect(await closeout('certificate', id, '--html', '--for', 'Acme')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Not named'),
    stderr: expect.stringContaining('policy.issuer'),
  });
  const { body } = await world.call('GET', `/v1/deletions/${id}/certificate`);
  wire.edit = (reply, path) => (path.includes('audience') ? { body } : reply);
  expect(await closeout('certificate', id, '--html', '--for', 'Acme')).toMatchObject({ code: 1, stdout: '' });
});
