import { expect, test } from 'vitest';
import { runCli, runTyping, serve } from '../cli/support.js';
import { api, holdings, newTenant, outcomeOf, recordCount, seed, stack } from './harness.js';

const env = { CLOSEOUT_API: stack.api };
const closeout = (...args) => runCli(args, { env });

const deleteTyping = (tenant, keys) => runTyping(['delete', tenant], keys, { env });

test('delete --wait erases one tenant through a connection that drops, and status then shows it', async () => {
  const [tenant, neighbour] = [newTenant(), newTenant()];
  const before = await seed(tenant, neighbour);
  const proxy = await serve(async ({ method, url, body }, position) => {
    if (position === 1 || position === 2) return 'drop';
    const reply = await api.send(method, url, { body: body || undefined });
    return { status: reply.status, body: await reply.text() };
  });

  const { code, stdout, stderr } = await closeout('delete', tenant, '--yes', '--wait', '--json', '--api', proxy.url);

  const job = JSON.parse(stdout);
  expect([code, job.state]).toEqual([0, 'VERIFIED']);
  expect(stderr).toMatch(/ACCEPTED.*Still trying.*orders: 40 deleted.*VERIFIED/s);
  expect(stderr).not.toContain('\u001b');
  expect(await recordCount(tenant)).toBe(0);
  expect(await holdings(neighbour)).toEqual({ [neighbour]: before[neighbour] });

  const status = await closeout('status', job.deletionJobId);
  expect(status.code).toBe(0);
  expect(status.stdout).toMatch(/State +VERIFIED.*orders +dynamodb +verified +40 .*absent at/s);
  const cancel = await closeout('cancel', job.deletionJobId);
  expect(cancel).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('409 already-erasing') });
});

test('one command says by when a tenant must be gone, and one what was deleted in a quarter', async () => {
  const [tenant, neighbour] = [newTenant(), newTenant()];
  const before = await seed(tenant, neighbour);
  await closeout('delete', tenant, '--yes', '--wait', '--reference', 'DSR 2024/7', '--received-at', '2024-01-31');
  expect(await recordCount(tenant)).toBe(0);
  expect(await holdings(neighbour)).toEqual({ [neighbour]: before[neighbour] });

  const due = await closeout('status', '--reference', 'DSR 2024/7');
  expect(due.stdout).toMatch(/^JOB.*\n\S+ +VERIFIED +2024-01-31T00:00:00Z +2024-02-29T00:00:00Z LATE +DSR 2024\/7\n$/);
  const quarter = await closeout('report', '--since', '2024-01', '--until', '2024-03');
  expect(quarter.stdout).toMatch(
    /DSR 2024\/7 +2024-01-31 +2024-02-29 +\S+ +LATE +VERIFIED.*\n\n1 job: 1 verified, 1 late/,
  );
  expect((await closeout('report', '--by', 'verified', '--since', '2025-01')).stdout).toContain('DSR 2024/7');
});

test('a job that stops exits 3 and says what to do; resume carries it on once that is done', async () => {
  const tenant = newTenant();
  const blocked = await closeout('delete', tenant, '--yes', '--wait');
  expect(blocked.code).toBe(3);
  expect(blocked.stdout).toMatch(/BLOCKED.*found-nowhere.*Next action +\w/s);
  const [, id] = /^Job +(\S+)/.exec(blocked.stdout);
  expect((await closeout('status', id)).code).toBe(3);
  expect((await closeout('status', '--state', 'blocked')).stdout).toMatch(new RegExp(`${id} +BLOCKED`));

  await seed(tenant);
  const resumed = await closeout('resume', id, '--wait', '--json');
  expect([resumed.code, JSON.parse(resumed.stdout).state]).toEqual([0, 'VERIFIED']);
});

test('waiting for a job that was cancelled is a failure', async () => {
  const { deletionJobId: id } = await outcomeOf(await api.post('/v1/deletions', { tenantId: newTenant() }));
  expect(await closeout('cancel', id)).toMatchObject({ code: 0, stdout: expect.stringContaining('CANCELLED') });
  expect((await closeout('status', id)).code).toBe(0);
  expect((await closeout('status', id, '--wait')).code).toBe(1);
});

test('status lists jobs a page at a time', async () => {
  for (const tenantId of [newTenant(), newTenant()]) await api.post('/v1/deletions', { tenantId, allowEmpty: true });
  const first = await closeout('status', '--limit', '1');
  const [, next] = /--next (\S+)/.exec(first.stderr);
  const second = JSON.parse((await closeout('status', '--limit', '1', '--next', next, '--json')).stdout);

  expect(first.stdout.trim().split('\n')).toHaveLength(2);
  expect(second.deletions).toHaveLength(1);
  expect(first.stdout).not.toContain(second.deletions[0].deletionJobId);
});

test('delete submits only once the id has been typed again exactly', async () => {
  const tenant = newTenant();
  const isNew = async () =>
    (await api.send('POST', '/v1/deletions', { body: JSON.stringify({ tenantId: tenant }) })).status === 202;

  for (const keys of [`${tenant.toUpperCase()}\r`, 'y\r', '\u0003', '\u0004']) {
    expect(await deleteTyping(tenant, keys)).toMatchObject({ code: 1, stdout: expect.stringContaining('Nothing was') });
  }
  expect(await isNew()).toBe(true);

  const other = newTenant();
  expect(await deleteTyping(other, `${other}\r`)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('ACCEPTED'),
  });
});

test("the API's refusal is shown with its field, and as JSON with --json", async () => {
  const plain = await closeout('delete', 'a b', '--yes');
  expect(plain).toMatchObject({ code: 1, stdout: '', stderr: expect.stringMatching(/tenantId: must be/) });
  const json = await closeout('delete', 'a b', '--yes', '--json');
  expect(JSON.parse(json.stderr).problem).toMatchObject({ status: 400, errors: [{ field: 'tenantId' }] });
});
