import { expect, test } from 'vitest';
import { Withheld } from '../../../lib/stores/shared/permit.js';
import { realWorld } from '../../support/real-world.js';
import { erase, inspect } from '../harness.js';
import { saying } from '../sql/product.js';
import { useMysql } from './fixture.js';

const createDatabase = useMysql();

const siloOf = (id) => `CREATE DATABASE "ws_${id}"; USE "ws_${id}";
  CREATE TABLE docs (id int PRIMARY KEY, head int, org text REFERENCES public.orgs);
  CREATE TABLE versions (id int PRIMARY KEY, doc int REFERENCES docs); CREATE VIEW latest AS SELECT * FROM versions;
  ALTER TABLE docs ADD FOREIGN KEY (head) REFERENCES versions; INSERT INTO docs VALUES (1, NULL, '${id}'); USE public;`;

/** `acme` and `acme-eu` each have a database, and `pooled` has only a row. */
async function withSilos(more = '', { schema = 'ws_{tenant}', granted = '"ws\\_%"' } = {}) {
  const db = await createDatabase(`CREATE TABLE orgs (id text PRIMARY KEY);
    INSERT INTO orgs VALUES ('acme'), ('acme-eu'), ('pooled'); ${siloOf('acme')} ${siloOf('acme-eu')} ${more}`);
  await db.sql(`GRANT SELECT, DROP ON ${granted}.* TO ${db.eraser}; GRANT SELECT ON ${granted}.* TO ${db.reader};
    GRANT SHOW VIEW ON public.* TO ${db.eraser}, ${db.reader}`);
  const store = db.store('', { table: undefined, column: undefined, schema });
  return { db, store };
}

test('one catalog closes a tenant that has a database and one that has none', async () => {
  const { db, store } = await withSilos();
  const world = await realWorld({ resources: { orgs: db.resource('orgs', { column: 'id' }), silo: store.config } });
  const { state, resources } = await world.close('acme');
  expect([state, resources.find(({ name }) => name === 'silo').deleted]).toEqual(['VERIFIED', 3]);
  expect(await world.close('pooled')).toMatchObject({ state: 'VERIFIED' });
  expect(await db.databases()).toEqual(['public', 'ws_acme-eu']);
  expect(await db.dump('orgs', '"ws_acme-eu".docs')).toEqual(['0(acme-eu)', '1(1,,acme-eu)']);
});

test.each([
  ['the foreign key', 'CREATE TABLE pins (doc int REFERENCES ws_acme.docs ON DELETE CASCADE)'],
  ['the view public.everyone', 'CREATE VIEW everyone AS SELECT id FROM ws_acme.docs'],
])('keeps the database while %s depends on it', async (what, definition) => {
  const { db, store } = await withSilos(definition);
  expect(await inspect(store, 'acme')).toEqual({ status: 'unverifiable', why: saying(what) });
  await expect(erase(store, 'acme')).rejects.toMatchObject({ errorClass: 'refused' });
  expect(await db.dump('ws_acme.docs')).toHaveLength(1);
});

test('a database that the login may not see is not absent, and the fault does not name it', async () => {
  const { store } = await withSilos('', { granted: 'public' });
  await expect(inspect(store, 'acme')).rejects.toMatchObject({
    errorClass: 'access-denied',
    message: expect.not.stringContaining('acme'),
  });
});

test("never drops the server's own database, or one in another letter case", async () => {
  const { db, store } = await withSilos('', { schema: '{tenant}', granted: '*' });
  await expect(erase(store, 'sys')).rejects.toMatchObject({ message: saying('belongs to MySQL') });
  for (const id of ['WS_acme', 'x'.repeat(65)]) expect(await erase(store, id)).toMatchObject({ deleted: 0 });
  expect(await db.databases()).toEqual(['public', 'ws_acme', 'ws_acme-eu']);
});

test('a drop is counted even if the permit is refused just after it', async () => {
  const { db, store } = await withSilos();
  const permit = async () => {
    if (!(await db.databases()).includes('ws_acme')) throw new Withheld();
  };
  expect(await erase(store, 'acme', { permit })).toMatchObject({ deleted: 3, alreadyAbsent: 0 });
  expect(await db.databases()).toEqual(['public', 'ws_acme-eu']);
});
