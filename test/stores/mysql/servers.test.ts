import { execFile } from 'node:child_process';
import { build } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';
import { startMysql } from '../../../cli/local/servers/mysql.js';
import { mysqlDialect } from '../../../lib/stores/mysql/dialect.js';
import { Database } from '../../../lib/stores/sql/database.js';
import { BUNDLING } from '../../../scripts/bundling.js';
import { erase, inspect, NEVER, subjectOf } from '../harness.js';
import { AWS } from '../sql/closing.js';
import { useMysql } from './fixture.js';

const createDatabase = useMysql({
  tls: true,
  settings: { 'lower-case-table-names': 1, 'log-bin': 'log', 'server-id': 1 },
});

const NOTES = `CREATE TABLE Notes (id int PRIMARY KEY, tenant_id text); INSERT INTO notes VALUES (1, 'acme'), (2, 'other')`;
const fault = (errorClass, text) => ({ errorClass, message: expect.stringContaining(text) });

test('when bundled, connects only if a trusted CA vouches for the host', async () => {
  const db = await createDatabase(NOTES);
  await db.sql(`ALTER USER ${db.eraser} REQUIRE SSL`);
  const store = db.store('notes', { tls: undefined });
  await expect(erase(store, 'acme')).rejects.toMatchObject(fault('refused', 'certificate'));

  const { config } = store;
  const context = { config, peers: { it: config }, members: ['it'], linkedFields: {}, tenantIds: 'text', aws: AWS };
  const contents = `import { systemClock as clock } from './lib/core/clock.js';
    import { mysqlDriver } from './lib/stores/mysql/driver.js';
    const context = ${JSON.stringify({ ...context, subject: subjectOf('acme') })};
    const eraser = mysqlDriver.eraser({ ...context, clock, isDeclared: () => false });
    const { signal } = new AbortController();
    eraser.list(undefined, 10, signal).then((page) => page.erase(signal)).finally(eraser.close);`;
  const { outputFiles } = await build({
    ...BUNDLING,
    stdin: { contents, resolveDir: process.cwd() },
    write: false,
    format: 'cjs',
  });
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: db.server.caFile };
  expect(
    await new Promise((done) => execFile(process.execPath, { env }, done).stdin.end(outputFiles[0].text)),
  ).toBeNull();
  expect(await db.rows()).toBe('notes(2,other)');
});

test('the verifier cannot write, even with a login that could', async () => {
  const db = await createDatabase(NOTES);
  const config = db.resource('notes', { verifySecret: db.eraser });
  const database = new Database(mysqlDialect, { config, peers: {}, aws: AWS } as never, 'inspect');
  await expect(database.read(NEVER, (query) => query('DELETE FROM public.notes'))).rejects.toThrow('1792');
  expect(await db.dump('notes')).toHaveLength(2);
});

test('where the server folds names, the catalog must spell them as it stores them, and foreign keys still count', async () => {
  const db = await createDatabase(`${NOTES}; CREATE TABLE Pins (note int REFERENCES NOTES (ID) ON DELETE CASCADE);
    INSERT INTO pins VALUES (1)`);
  const misspelt = db.store('notes', { table: 'Public.Notes' });
  await expect(inspect(misspelt, 'acme')).rejects.toMatchObject(fault('not-found', 'did you mean public.notes'));
  expect(await erase(db.store('notes'), 'acme')).toMatchObject({ deleted: 0 });
  expect(await db.rows()).toBe('notes(1,acme) notes(2,other) pins(1)');
});

test('a secret that RDS manages takes its address from the catalog, and a rotated password is picked up', async () => {
  const db = await createDatabase(NOTES);
  const { hostname: host, port } = new URL(db.server.url);
  await db.sql(`ALTER USER ${db.eraser} IDENTIFIED BY 'second'`);
  await expect(erase(db.store('notes'), 'acme')).rejects.toMatchObject(fault('credentials-expired', '1045'));
  await db.changeSecret(db.eraser, { engine: undefined, host: undefined, port: undefined, password: 'second' });
  await expect(erase(db.store('notes'), 'acme')).rejects.toMatchObject(fault('refused', 'no valid host.'));
  await erase(db.store('notes', { host, port }), 'acme');
  expect(await db.rows()).toBe('notes(2,other)');
});

test('verifies on a read replica, but not on one that has stopped following', async () => {
  const db = await createDatabase(NOTES);
  const replica = await startMysql(console.error, {
    settings: { 'lower-case-table-names': 1, 'server-id': 2, 'replicate-wild-do-table': 'public.%' },
  });
  onTestFinished(replica.stop);
  const { hostname, port, username, password } = new URL(db.server.url);
  const source = (word) =>
    `${word}_HOST = '${hostname}', ${word}_PORT = ${port}, ${word}_USER = '${username}', ${word}_PASSWORD = '${password}'`;
  const sql = await db.connect(
    `CREATE USER ${db.reader} IDENTIFIED BY 'first'; GRANT SELECT ON public.* TO ${db.reader}; SET GLOBAL read_only = 1;
    CHANGE /*!80000 REPLICATION SOURCE TO ${source('SOURCE')}, SOURCE_SSL = 1 */ /*M! MASTER TO ${source('MASTER')} */;
    START REPLICA`,
    replica.url,
  );
  await db.changeSecret(db.reader, { port: new URL(replica.url).port });
  const store = db.store('notes');
  const verdict = () => expect.poll(() => inspect(store, 'acme').catch(String), { timeout: 60_000 });

  await verdict().toContain('REPLICATION CLIENT');
  await sql(`GRANT /*!80000 REPLICATION CLIENT */ /*M! REPLICA MONITOR */ ON *.* TO ${db.reader}`);
  await verdict().toEqual({ status: 'present', count: 1 });
  await erase(store, 'acme');
  await verdict().toEqual({ status: 'absent' });
  expect(await db.rows()).toBe('notes(2,other)');
  await sql('STOP REPLICA');
  await verdict().toContain('read replica is disconnected');
});
