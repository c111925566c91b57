import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../../cli/local/emulator.js';
import { HOST, Workspace } from '../../../cli/local/servers/server.js';
import { postgresDialect } from '../../../lib/stores/postgres/dialect.js';
import { Database } from '../../../lib/stores/sql/database.js';
import { erase, inspect, NEVER, subjectOf } from '../harness.js';
import { AWS, usePostgres } from './fixture.js';

const createDatabase = usePostgres({ tls: true });
const NOTES = `CREATE TABLE notes (tenant_id text); INSERT INTO notes VALUES ('acme'), ('other')`;

test('when bundled, connects only if a trusted CA vouches for the host', async () => {
  const db = await createDatabase(NOTES);
  const store = db.store('notes', { tls: undefined });
  await expect(erase(store, 'acme')).rejects.toMatchObject({
    errorClass: 'refused',
    message: expect.stringContaining('certificate'),
  });

  const context = {
    config: store.config,
    peers: { it: store.config },
    members: ['it'],
    linkedFields: {},
    tenantIds: 'text',
    subject: subjectOf('acme'),
    aws: AWS,
  };
  const contents = `import { systemClock as clock } from './lib/core/clock.js';
    import { postgresDriver } from './lib/stores/postgres/driver.js';
    const eraser = postgresDriver.eraser({ ...${JSON.stringify(context)}, clock, isDeclared: () => false });
    const { signal } = new AbortController();
    eraser.list(undefined, 10, signal).then((page) => page.erase(signal)).finally(eraser.close);`;
  const { outputFiles } = await build({
    ...{ stdin: { contents, resolveDir: process.cwd() }, write: false },
    ...{ bundle: true, platform: 'node', format: 'cjs', mainFields: ['module', 'main'] },
  });
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: db.server.caFile };
  const failure = await new Promise((done) => execFile(process.execPath, { env }, done).stdin.end(outputFiles[0].text));
  expect(failure).toBeNull();
  expect(await db.dump('notes')).toEqual(['0(other)']);
});

test('the verifier cannot write, even with a role that could', async () => {
  const db = await createDatabase(NOTES);
  const config = db.resource('notes', { verifySecret: db.eraser });
  const database = new Database(postgresDialect, { config, peers: {}, aws: AWS } as never, 'inspect');
  await expect(database.read(NEVER, (query) => query('DELETE FROM notes'))).rejects.toThrow('25006');
  expect(await db.dump('notes')).toHaveLength(2);
});

test('verifies on a read replica, but not on one that has stopped following', async () => {
  const db = await createDatabase(NOTES);
  const [{ setting: bin }] = await db.sql(`SELECT setting FROM pg_config WHERE name = 'BINDIR'`);
  const port = await freePort();
  const replica = await Workspace.open('The replica', undefined, async (workspace) => {
    const data = workspace.path('data');
    await workspace.run([join(bin, 'pg_basebackup'), '-d', db.server.url, '-D', data, '-R', '-N', '-c', 'fast']);
    await workspace.start([join(bin, 'postgres'), '-D', data, '-h', HOST, '-p', String(port), '-k', '']);
    workspace.beforeStop = [join(bin, 'pg_ctl'), 'stop', `--pgdata=${data}`, '--mode=immediate'];
    return { url: `postgres://${HOST}:${port}` };
  });
  onTestFinished(replica.stop);
  await db.changeSecret(db.reader, { port });
  const store = db.store('notes');
  const verdict = () => expect.poll(() => inspect(store, 'acme').catch(String), { timeout: 30_000 });

  await verdict().toEqual({ status: 'present', count: 1 });
  await erase(store, 'acme');
  await verdict().toEqual({ status: 'absent' });
  expect(await db.dump('notes')).toEqual(['0(other)']);

  await db.sql('ALTER ROLE postgres NOLOGIN; SELECT pg_terminate_backend(pid) FROM pg_stat_replication');
  await verdict().toContain('read replica is disconnected');
  await db.sql('ALTER ROLE postgres LOGIN');
});
