import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CATALOG } from '../../cli/demo/product.js';
import { addCommands, createProgram } from '../../cli/program.js';
import { ROOT, runCli, serve, start, temporaryFolder } from './support.js';

test.each([
  [['erase', 'acme'], /unknown command/],
  [['delete'], /missing required argument/],
  [['delete', 'acme'], /no terminal.*--yes/],
  [['delete', 'acme', 'corp', '--yes'], /too many arguments/],
  [['delete', 'acme', '--yes', '--dry-run'], /unknown option/],
  [['delete', 'acme', '--yes', '--alias', 'crm'], /NAME=VALUE/],
  [['delete', 'acme', '--yes', '--alias', 'crm=1', '--alias', 'crm=2'], /crm is given twice/],
  [['delete', 'acme', '--yes', '--generation', '1.5'], /whole number/],
  [['resume'], /Name either a job or --outdated/],
  [['resume', randomUUID(), '--allow', '5'], /unknown option/],
  [['resume', randomUUID(), '--alias', 'crm=1'], /needs --use-current-catalog/],
  [['pause'], /Usage: closeout pause/],
  [['pause', randomUUID()], /unknown command/],
  [['pause', 'all', randomUUID()], /too many arguments/],
  [['pause', 'lift'], /no terminal/],
  [['pause', 'lift', '--yes', '--allow', ''], /whole number/],
  [['cancel', '--yes'], /either a job or --paused/],
  [['cancel', randomUUID(), '--paused', '--yes'], /either a job or --paused/],
  [['cancel', randomUUID(), '--dry-run'], /need --paused/],
  [['cancel', '--paused'], /no terminal/],
  [['replay', '--yes'], /either a job or --since/],
  [['replay', randomUUID()], /no terminal/],
  [['replay', randomUUID(), '--dry-run', '--yes'], /needs --since/],
  [['replay', '--yes', '--since', '2020-01-31T09:30Z', '--tenant', 'acme'], /cannot be used with/],
  [['replay', '--yes', '--since', '2020-01-31 09:30'], /no time zone\. Write it as/],
  [['replay', '--yes', '--since', '2020-01-31'], /no time or time zone/],
  [['replay', '--yes', '--since', '01/02/2020 09:30Z'], /is ambiguous/],
  [['replay', '--yes', '--since', '2020-01-31 09:30 CST'], /ends in CST, which means several zones/],
  [['replay', '--yes', '--since', '9020-01-31T09:30Z'], /in the future/],
  [['reopen', 'acme'], /no terminal/],
  [['hold', 'case-1', 'acme'], /--id/],
  [['audit', '--pause', '--tenant', 'acme'], /exactly one/],
  [['certificate', randomUUID(), '--html', '--json'], /Choose one/],
  [['verify', 'certificate.jws'], /--key/],
  [['status', 'acme'], /a job's id/],
  [['status', '--wait'], /needs a job/],
  [['status', '--state', 'done'], /one of ACCEPTED/],
  [['status', randomUUID(), '--state', 'FAILED'], /--state is for the list/],
  [['status', '--api', ''], /CLOSEOUT_API/],
])('%j is misuse, and sends nothing', async (args, message) => {
  const { url, requests } = await serve(() => 'drop');
  const { code, stdout, stderr } = await runCli(args, { env: { CLOSEOUT_API: url } });
  expect({ code, stdout, requests }).toEqual({ code: 2, stdout: '', requests: [] });
  expect(stderr).toMatch(message);
});

test('help says which options are required', async () => {
  const { stdout } = await runCli(['verify', '--help']);
  expect(stdout).toMatch(/--key <file> +required: /);
  expect(stdout).toMatch(/--audit <file> +also check/);
});

test('--help succeeds, and lists the exit codes', async () => {
  expect(await runCli(['--help'])).toMatchObject({ code: 0, stdout: expect.stringMatching(/3 +the job is BLOCKED/) });
});

test('delete sends each option as its field, and says that a lost request may be repeated', async () => {
  const { url, requests } = await serve(() => 'drop');
  const options = '--yes --alias crm=007 --alias old=x --generation 2 --reference T-1 --allow-empty'.split(' ');

  const { code, stderr } = await runCli(['delete', '007', ...options, '--api', url]);

  expect(requests.map(({ body }) => JSON.parse(body))).toEqual([
    { tenantId: '007', aliases: { crm: '007', old: 'x' }, generation: 2, reference: 'T-1', allowEmpty: true },
  ]);
  expect(code).toBe(1);
  expect(stderr).toContain('Repeating the command is safe');
});

test("neither the server's text nor an argument reaches the terminal as an escape", async () => {
  const text = '\u001b]0;title\u0007';
  const { url } = await serve((_, position) =>
    position === 0
      ? { body: { deletions: [{ deletionJobId: 'id', state: 'VERIFIED', reference: text }] } }
      : { status: 500, body: { message: text } },
  );
  for (const args of [['status'], ['status'], ['status', text]]) {
    const { stdout, stderr } = await runCli([...args, '--api', url]);
    expect(stdout + stderr).toContain('\\u001b]0;title\\u0007');
  }
});

test('through npm run, a file is relative to the folder where the command was typed', async () => {
  const cwd = temporaryFolder();
  writeFileSync(join(cwd, 'mine.json'), JSON.stringify(CATALOG));
  const npm = start(['npm', 'run', '-s', '--prefix', ROOT, 'closeout', '--', 'validate', 'mine.json', '--json'], {
    cwd,
    env: { npm_config_update_notifier: 'false' },
  });
  const { code, stdout } = await npm.ended;
  expect([code, JSON.parse(stdout).valid]).toEqual([0, true]);
});

test('each command is loaded without the rest', async () => {
  const namesFor = async (...args) => (await addCommands(createProgram(), args)).commands.map((each) => each.name());
  for (const name of await namesFor()) {
    expect(await namesFor(name)).toContain(name);
    expect(await namesFor(name), name).not.toContain(name === 'demo' ? 'local' : 'demo');
  }
});
