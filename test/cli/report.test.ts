import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { DAY } from '../../lib/core/duration.js';
import { servedWorld } from './served-world.js';

const tapes = {
  kind: 'declared',
  covers: ['files'],
  retention: '90d',
  approvedBy: 'it',
  inaccessibleBecause: 'Vault.',
};

test('report gives each request its dates, its verdict and its open exceptions, in three formats', async () => {
  const { world, closeout, json } = await servedWorld({ policy: { deadline: '1mo' }, exceptions: { tapes } });
  await world.close('acme', { reference: '=SUM(1,2)', receivedAt: '2019-12-31T23:59:59Z' });
  await world.close('acme-test', { reference: 'DSR-2', receivedAt: '2019-10-01' });
  await world.close('acne', { reference: 'DSR-3' });
  const quarter = ['report', '--since', '2019-10', '--until', '31 Dec 2019'];

  const { stdout } = await closeout(...quarter);
  expect(stdout).toMatch(
    /DSR-2 +2019-10-01 +2019-11-01 +2020-01-01 +LATE +VERIFIED +\S+ +tapes until 2020-03-31\n=SUM/,
  );
  expect(stdout).toContain('2 jobs: 2 verified, 1 on time, 1 late, 2 with open exceptions.');
  expect(parse((await closeout(...quarter, '--csv')).stdout, { columns: true })).toMatchObject([
    { reference: 'DSR-2', onTime: 'false', openExceptions: '1', dueBy: '2019-11-01T00:00:00.000Z' },
    { reference: "'=SUM(1,2)", onTime: 'true', exceptions: 'tapes until 2020-03-31' },
  ]);
  expect((await json('report', '--open')).deletions).toMatchObject([{ reference: 'DSR-3', deadline: 'at-risk' }]);
  expect((await json(...quarter, '--by', 'verified')).deletions).toEqual([]);
  expect(await closeout('report', '--since', '01/02/2020')).toMatchObject({ code: 2, stdout: '' });
});

test('report reads every page', async () => {
  const { world, json } = await servedWorld({ policy: { gracePeriod: '7d' } });
  const references = Array.from({ length: 205 }, (_, n) => `DSR-${n}`);
  for (const [n, reference] of references.entries()) {
    await world.submit(`tenant${n}x`, { reference, receivedAt: new Date(world.now - (300 - n) * DAY).toISOString() });
  }
  expect((await json('report')).deletions.map(({ reference }) => reference)).toEqual(references);
});

test('delete warns of a deadline that it cannot meet, and of a date that it could not change', async () => {
  const { closeout } = await servedWorld({ policy: { deadline: '1mo', gracePeriod: '14d' } });
  const submit = (date) => closeout('delete', 'acme', '--yes', '--received-at', date);
  expect(await submit('05/12/2019')).toMatchObject({ code: 2, stdout: '' });
  expect(await submit('5 December 2019')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Received +2019-12-05T00:00:00Z.*Due by +2020-01-05T00:00:00Z: AT RISK/s),
    stderr: expect.stringContaining('will miss its deadline'),
  });
  expect((await submit('2019-12-01')).stderr).toContain('keeps its own date');
});
