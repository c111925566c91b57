import { expect, test } from 'vitest';
import { planLines } from '../../cli/jobs/plan.js';
import { Progress } from '../../cli/jobs/progress.js';
import { evidenceTable, jobLines, jobTable } from '../../cli/jobs/render.js';
import { bucket, seededWorld } from '../support/world.js';
import { servedWorld } from './served-world.js';
import * as situation from './situations.js';
import { printed } from './support.js';

const { THREE_STORES, SETTLEMENT } = situation;

async function statusOf(arrange, options = {}) {
  const seeded = seededWorld({ resources: THREE_STORES, ...options });
  const job = await seeded.world.job(await arrange(seeded));
  return { ...seeded, job, status: printed(jobLines(job)) };
}

test('an id that was never seen is not called open', async () => {
  const { closeout } = await servedWorld();
  const { stdout } = await closeout('tenant', 'acme');
  expect(stdout).toMatch(/Status +never seen.*Check the spelling/s);
  expect(stdout).not.toMatch(/\bopen\b/);
});

test('the list and the job say that the certificate is withdrawn and the tenant reopened, and --wait fails', async () => {
  const served = await servedWorld({ resources: THREE_STORES });
  const id = await situation.withdrawnAndReopened(served);
  const both = 'VERIFIED (certificate withdrawn; tenant reopened)';
  expect(printed(jobTable([await served.world.job(id)]))).toContain(both);
  const { code, stdout } = await served.closeout('status', id, '--wait');
  expect([code, stdout]).toEqual([1, expect.stringContaining(both)]);
  expect(stdout.match(/holds data/g)).toHaveLength(2);
});

test('a paused job that has erased is not offered for cancelling, nor counted', async () => {
  const served = await servedWorld();
  const id = await situation.pausedAfterErasing(served);
  expect(printed(jobLines(await served.world.job(id)))).not.toMatch(/cancel/i);
  expect((await served.closeout('cancel', '--paused', '--dry-run')).stdout).toContain('It would cancel 0 jobs');
});

test('a cancelled job has nothing pending', async () => {
  const { status } = await statusOf(situation.cancelled);
  expect(status.match(/pending|not erased/g)).toEqual(Array(3).fill('not erased'));
});

test('a job that waits for money says for what, how much and what to run, and explains each variable', async () => {
  const options = { settlement: SETTLEMENT };
  expect((await statusOf((seeded) => situation.owing(seeded, '-4200'), options)).status).toMatch(
    /owes 42\.00 USD.*closeout write-off.*TENANT +the tenant's id\n +APPROVER .*\n +REASON /s,
  );
  const { status, job } = await statusOf((seeded) => situation.owing(seeded, '123456'), options);
  const [{ payoutId }] = job.ledger.payouts;
  expect(status).toContain(`A payout of 1,234.56 USD is yours to pay.`);
  expect(status).toMatch(new RegExp(`closeout payouts result ${payoutId} .*RESULT +paid, failed or returned`, 's'));
  expect(JSON.stringify(job)).not.toMatch(/acme|"main"/);

  const large = await statusOf((seeded) => situation.owing(seeded, '123456'), {
    settlement: { ...SETTLEMENT, approveAbove: { USD: 1000 } },
  });
  expect(large.status).toMatch(/1,234\.56 USD awaits approval\..*closeout payouts approve \w{32} --amount 123456\n/s);

  const paused = await statusOf(situation.leasePaused, options);
  expect(paused.status).toMatch(/lease settlement is paused.*\n {2}closeout lease resume settlement\n/s);
  expect(printed(new Progress().linesFor(paused.job, 0))).toContain('closeout lease resume settlement');
});

test('audit finds a chain cut short, even where no certificate covers it', async () => {
  const served = await servedWorld();
  const id = await situation.cancelled(served);
  served.wire.edit = (reply) => (reply.body.records ? { body: { records: reply.body.records.slice(0, -1) } } : reply);
  const { code, stderr } = await served.closeout('audit', id);
  expect(code).not.toBe(0);
  expect(stderr).toContain('The chain is broken. It ends at record 1, but the job wrote 2.');
});

test('status and --wait both give the rate and the time left', async () => {
  const resources = { files: bucket('files', { ratePerSecond: 50 }) };
  const { job, status } = await statusOf(situation.erasingAtLength, { resources });
  const line = /files: [\d,]+ of 3,001 items erased, [\d.]+\/s, about \d+ s left/;
  expect(status).toMatch(line);
  expect(printed(new Progress().linesFor(job, 0))).toMatch(line);
});

test('a plan of 128 tables puts each after those that refer to it, in lines that fit the terminal', async () => {
  const { resources, referrers, addForeignKeys } = situation.manyTables(128);
  const { world } = seededWorld({ resources });
  addForeignKeys(world);
  const plan = (await world.call('POST', '/v1/plans', { tenantId: 'acme' })).body;
  const job = await world.close('acme');
  for (const width of [80, 100, 200]) {
    expect(printed(evidenceTable(job, width))).not.toMatch(new RegExp(`.{${width + 1}}`));
    const text = printed(planLines(plan, width));
    expect(text.split('\n').filter(({ length }) => length > width)).toEqual([]);
    expect(text.match(/postgres:public\./g)).toHaveLength(128);
    for (const order of [plan.resources.map(({ name }) => name), text.match(/^[a-z_]+\d+(?= )/gm)]) {
      const early = [...referrers].filter(([parent, all]) =>
        all.some((each) => order.indexOf(each) > order.indexOf(parent)),
      );
      expect([order.length, early]).toEqual([128, []]);
    }
  }
});
