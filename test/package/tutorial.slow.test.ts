// Runs the tutorial's own shell blocks, in two terminals, as its reader would.
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { expect, onTestFinished, test, vi } from 'vitest';
import { postgresFolder, startPostgres } from '../../cli/local/servers/postgres.js';
import { BIN, ROOT, start, temporaryFolder } from '../cli/support.js';

const SLOW = 900_000;
const page = readFileSync('docs/tutorial.md', 'utf8');
const blocksIn = (language) =>
  [...page.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms'))].map(([, code]) => code);
const IN_OWN_GROUP = 'import os, sys; os.setsid(); os.execvp(sys.argv[1], sys.argv[1:])';
const IN_TERMINAL = 'import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))';

/** What the first block leaves. install.slow.test.ts tests a real install. */
async function installed() {
  const cwd = temporaryFolder();
  mkdirSync(join(cwd, 'node_modules/.bin'), { recursive: true });
  symlinkSync(ROOT, join(cwd, 'node_modules/cdk-closeout'));
  symlinkSync(BIN, join(cwd, 'node_modules/.bin/closeout'));
  // With a setting it is always a new server, where the tutorial's names are free.
  const server = await startPostgres(console.error, { settings: { fsync: 'off' } });
  onTestFinished(server.stop);
  const { hostname, port, username, password } = new URL(server.url);
  const url = server.url.replace(/postgres$/, 'helpdesk');
  const env = { PGHOST: hostname, PGPORT: port, PGUSER: username, PGPASSWORD: password };
  const withPsql = `${process.env.PATH}:${await postgresFolder(console.error)}`;
  const quiet = { npm_config_offline: 'true', npm_config_update_notifier: 'false', NO_COLOR: '1' };
  return { cwd, url, env: { ...env, ...quiet, PATH: withPsql, AWS_ENDPOINT_URL: undefined } };
}

async function rowsOf(url, filters = {}) {
  const client = new pg.Client(url);
  await client.connect();
  const rows = {};
  for (const { tablename } of (await client.query("SELECT * FROM pg_tables WHERE schemaname = 'public'")).rows) {
    const sql = `SELECT * FROM ${tablename} t WHERE NOT (${filters[tablename] ?? 'false'}) ORDER BY t`;
    rows[tablename] = (await client.query(sql)).rows;
  }
  await client.end();
  return rows;
}

const TICKETS = '(SELECT id FROM tickets WHERE workspace_id = 1)';
const CONTACTS = '(SELECT id FROM contacts WHERE workspace_id = 1)';
/** Acme's rows, from how the sample is seeded. */
const ACME = {
  workspaces: 'id = 1',
  users: "email LIKE '%@acme.example'",
  sessions: 'user_id IN (1, 2)',
  ...Object.fromEntries(['memberships', 'contacts', 'tickets', 'tags'].map((table) => [table, 'workspace_id = 1'])),
  ...Object.fromEntries(
    ['messages', 'ticket_tags', 'ticket_events'].map((table) => [table, `ticket_id IN ${TICKETS}`]),
  ),
  notes: `CASE notable_type WHEN 'Ticket' THEN notable_id IN ${TICKETS} ELSE notable_id IN ${CONTACTS} END`,
  blobs: `id IN ${TICKETS}`,
  attachments: `blob_id IN ${TICKETS}`,
  usage_counters: "scope = 'workspace:1'",
};

test('the tutorial erases Acme, keeps every other row, and ends with a certificate', { timeout: SLOW }, async () => {
  const [, load, draft, answer, logins, local, check, close, proof, cleanUp, ...unrun] = blocksIn('sh');
  expect(unrun).toEqual([]);
  const { cwd, url, env } = await installed();
  const bash = (...code) => ['bash', '-eo', 'pipefail', '-c', code.join('\n')];
  const succeeded = async ({ ended }) => {
    const { code, stdout, stderr } = await ended;
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  };
  const until = async ({ seen, child }, name, pattern) => {
    await vi.waitUntil(() => child.exitCode !== null || pattern.test(seen[name]), { timeout: SLOW, interval: 100 });
    expect(seen[name], seen.stderr).toMatch(pattern);
  };

  const first = start(['python3', '-c', IN_OWN_GROUP, ...bash(load, draft, answer, logins, local)], { cwd, env });
  onTestFinished(() => {
    if (first.child.exitCode === null && first.child.signalCode === null) process.kill(-first.child.pid, 'SIGKILL');
  });
  await until(first, 'stderr', /Press Ctrl-C/);
  expect(first.seen.stderr).toContain('and 3 open questions');
  expect(first.seen.stderr).not.toMatch(/ERROR|needs the secret/);
  const [pasted] = /export CLOSEOUT_API=.*/.exec(first.seen.stderr);
  const second = (code) => succeeded(start(bash(pasted, code), { cwd, env }));

  const before = await rowsOf(url);
  const others = await rowsOf(url, ACME);
  for (const table of Object.keys(ACME)) {
    expect(others[table].length, table).toBeGreaterThan(0);
    expect(others[table].length, table).toBeLessThan(before[table].length);
  }
  await second(check);
  expect(await rowsOf(url)).toEqual(before);

  const closing = start(['python3', '-c', IN_TERMINAL, ...bash(pasted, close)], { cwd, env });
  await until(closing, 'stdout', /to go on: /);
  closing.child.stdin.write('1\n');
  const progress = await succeeded(closing);
  expect(progress).toMatch(/\bVERIFIED\b/);
  const sam = others.users.find(({ email }) => email.startsWith('sam@'));
  sam.last_workspace_id = null;
  expect(await rowsOf(url)).toEqual(others);

  const [job] = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/.exec(progress);
  const shown = await second(proof.replaceAll('JOB', job));
  expect(shown).toMatch(/gone from 12 of 15 resources.*No exception is open.*Signature +good/s);
  expect(shown.replace(/ +$/gm, '')).toContain(blocksIn('text').at(-1));
  expect(readFileSync(join(cwd, 'certificate.html'), 'utf8')).toContain(job);
  expect(readFileSync(join(cwd, 'closeout.yaml'), 'utf8')).toContain('gracePeriod: 30d');

  // As Ctrl-C does, since npx does not pass the signal on.
  process.kill(-first.child.pid, 'SIGINT');
  await first.ended;
  await second(cleanUp);
});
