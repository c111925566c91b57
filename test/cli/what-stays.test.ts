import { expect, test } from 'vitest';
import { jobPage } from '../../cli/console/job.js';
import { certificatePage } from '../../cli/evidence/page.js';
import { certificateLines } from '../../cli/evidence/render.js';
import { planLines } from '../../cli/jobs/plan.js';
import { Progress } from '../../cli/jobs/progress.js';
import { jobLines } from '../../cli/jobs/render.js';
import { checked, exception } from '../evidence/certificates.js';
import { MemoryRows, table } from '../support/memory-rows.js';
import { World } from '../support/world.js';
import { printed } from './support.js';

/** acme has a user of its own, a user that globex has too, and a payer that is anonymised. */
function linkedWorld() {
  const resources = {
    members: table('members', { column: 'org' }),
    users: table('users', { column: 'id', value: '{members.user}' }),
    payers: table('payers', { column: 'org', set: { name: 'blank' } }),
  };
  const stores = new MemoryRows({
    members: [
      { org: 'acme', user: 'ann' },
      { org: 'acme', user: 'both' },
      { org: 'globex', user: 'both' },
    ],
    users: [{ id: 'ann' }, { id: 'both' }],
    payers: [{ org: 'acme', name: 'Ann' }],
  });
  return new World({ resources, stores });
}

async function closed() {
  const world = linkedWorld();
  const job = await world.close('acme');
  return { world, job, certificate: await checked(await world.certificate(job.deletionJobId)) };
}

const STAYS = '1 item stays, because another tenant has it too';
const VERDICT = [
  "This tenant's data was seen to be gone from 1 of 3 resources.",
  `In 1 more, only what is shared is left: ${STAYS}.`,
  'In 1 more, items stay and were seen to be anonymised.',
  'No exception is open.',
];
const withoutTags = (markup) => `${markup}`.replace(/<[^>]*>/g, ' ').replace(/\s+/g, ' ');

test('a plan and a check say what would stay', async () => {
  const world = linkedWorld();
  const plan = printed(planLines((await world.call('POST', '/v1/plans', { tenantId: 'acme' })).body));
  expect(plan).toMatch(/^users +1 +1 shared +primary/m);
  expect(plan).toMatch(/^payers +1 +all, anonymised +primary/m);
  expect(plan).toContain(STAYS);
  expect(printed(planLines((await world.call('POST', '/v1/checks')).body))).toMatch(
    /^payers +complete +all, anonymised/m,
  );
});

test("a job's status calls neither a shared nor an anonymised item absent", async () => {
  const status = printed(jobLines((await closed()).job));
  expect(status).toMatch(/^members .* verified +2 +\S+Z +absent at/m);
  expect(status).toMatch(/^users .* verified +1 +1 shared +\S+Z +only shared at/m);
  expect(status).toMatch(/^payers .* verified +0 +1 anonymised +\S+Z +anonymised at/m);
  expect(status).toContain(STAYS);
  expect(status).not.toMatch(/erased/i);
});

test.each([
  ['erasing', 'anonymising', 'payers: 1 anonymised so far\n'],
  ['erased', 'anonymised', 'payers: 1 anonymised\n'],
])('a resource under set that the API calls %s is shown as %s', async (state, label, progress) => {
  const { job } = await closed();
  const running = { ...job, resources: job.resources.map((resource) => ({ ...resource, state })) };
  expect(printed(jobLines(running))).toMatch(new RegExp(`^payers +\\S+ +${label} `, 'm'));
  expect(printed(new Progress().linesFor(running, 0))).toContain(progress);
});

test('progress says why an item stays', async () => {
  expect(printed(new Progress().linesFor((await closed()).job, 0))).toContain(`users: 1 deleted; ${STAYS}\n`);
});

test('a certificate counts as empty only the resources in which nothing stays', async () => {
  const { certificate } = await closed();
  const text = printed(certificateLines(certificate));
  expect(text).toContain(VERDICT.join('\n'));
  expect(text).toMatch(/^users .* 1 +1 shared +no: only shared at/m);
  expect(text).toMatch(/^payers .* 0 +1 anonymised +no: anonymised at/m);

  const page = withoutTags(await certificatePage(certificate)).replaceAll('&#39;', "'");
  expect(page).toContain(VERDICT.join(' '));
  expect(page).toMatch(/What is kept Shared items .* users \(1\) Anonymised items .* payers \(1\) .*What was erased/);
  expect(page).toContain('0 1 anonymised – No: anonymised');
  expect(page).toContain(`No: only shared items ${STAYS}.`);
});

test('the page does not call values that were collected afresh a backup', async () => {
  const afresh = exception({ name: 'links:afresh', kind: 'links-collected-afresh', until: undefined });
  const page = await certificatePage(await checked({ exceptions: [afresh] }));
  expect(page).toContain('may not all have been found');
  expect(page).not.toContain('kept until they expire');
});

test('the console says what stays', async () => {
  const { world, job } = await closed();
  const api = { base: new URL('http://127.0.0.1'), get: async (path) => (await world.call('GET', path)).body };
  const page = withoutTags(await jobPage({ api, signal: new AbortController().signal }, job.deletionJobId));
  expect(page).toContain(`3 of 3 resources erased or anonymised, 3 items deleted Shared: ${STAYS}.`);
  expect(page).toMatch(/verified · 1 deleted, 1 shared/);
  expect(page).toMatch(/payers .* verified 1 anonymised last check: anonymised /);
});
