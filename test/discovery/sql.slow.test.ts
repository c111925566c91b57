import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parseCatalog } from '../../lib/catalog/parse.js';
import { fileWith } from '../cli/support.js';
import { useMysql } from '../stores/mysql/fixture.js';
import { usePostgres } from '../stores/postgres/fixture.js';
import { realWorld } from '../support/real-world.js';
import { draftOf, flagsFor, rows, runDiscover, turn } from './support.js';

const servers = { postgres: usePostgres(), mysql: useMysql() };
const ID = 'id int PRIMARY KEY';
const SHOPS = `CREATE TABLE shops (${ID}); INSERT INTO shops VALUES (1), (2), (3);`;
/** Carts and shops take turns, and so do all that hang off them in order. */
const CARTS = `CREATE TABLE carts (${ID}, shop_id int NOT NULL); ${rows('carts', 12, (n) => [n, turn(n)])}`;

/** In the style of Rails. Every row's `owner_no` is its shop, or 0. User 4 is in shops 1 and 2. */
const STORE = `${SHOPS}
  CREATE TABLE users (${ID}, owner_no int, last_shop_id int REFERENCES shops);
  CREATE TABLE memberships (${ID}, owner_no int, shop_id int, user_id int);
  CREATE TABLE logins (${ID}, owner_no int, user_id int NOT NULL);
  CREATE TABLE couriers (${ID}, owner_no int);
  CREATE TABLE carts (${ID}, owner_no int, shop_id int, courier_id int);
  CREATE TABLE cart_lines (${ID}, owner_no int, cart_id int);
  CREATE TABLE blobs (${ID}, owner_no int, location text);
  CREATE TABLE pictures (${ID}, owner_no int, subject_type text, subject_id int, blob_id int REFERENCES blobs);
  CREATE TABLE payouts (${ID}, owner_no int, gateway_shop_id int, attempts int);
  INSERT INTO users VALUES (1, 1, 1), (2, 2, 2), (3, 3, NULL), (4, 0, 1);
  INSERT INTO memberships VALUES (1, 1, 1, 1), (2, 2, 2, 2), (3, 3, 3, 3), (4, 1, 1, 4), (5, 2, 2, 4);
  INSERT INTO logins VALUES (1, 0, 4), (2, 3, 3), (3, 2, 2), (4, 1, 1);
  INSERT INTO couriers VALUES (1, 0), (2, 0);
  ${rows('carts', 6, (n) => [n, turn(n), turn(n), n === 1 ? 2 : 1])}
  ${rows('cart_lines', 6, (n) => [n, turn(7 - n), 7 - n])}
  ${rows('blobs', 7, (n) => [n, n === 7 ? 0 : n > 3 ? turn(7 - n) : turn(n), `pictures/${n}.png`])}
  ${rows('pictures', 6, (n) => (n > 3 ? [n, turn(7 - n), 'CartLine', n, n] : [n, turn(n), 'Cart', n, n]))}
  INSERT INTO pictures VALUES (7, 0, 'User', 4, 7);
  ${rows('payouts', 3, (n) => [n, 0, n, n])}`;

describe.each(['postgres', 'mysql'])('in %s', (kind) => {
  const createDatabase = servers[kind];

  it("a draft erases all of one tenant's rows and changes no other's", async () => {
    const db = await createDatabase(STORE);
    const { resources, policy, open, noTenantData, text } = await draftOf(db, 'shops');
    expect(Object.keys(open)).toEqual(['blobs.location', 'couriers', 'payouts']);
    expect(text).toMatch(/cart_lines: .* # cart_id is named for carts \(6 of 6 values found\)\n/);
    expect(text).toMatch(/GRANT UPDATE ON .*users.* TO closeout_eraser;/);
    expect(text).toMatch(/pictures.* \(.subject_type., .subject_id.\);/);

    const world = await realWorld({ resources, policy: { tenantIds: policy.tenantIds }, noTenantData });
    const others = (await db.rows())
      .split(' ')
      .filter((row) => !/\(\d+,1[,)]|^shops\(1\)/.test(row))
      .map((row) => row.replace('users(4,0,1)', 'users(4,0,)'));
    const blocked = await world.close('1');
    const { obstacles = [] } = (await world.act(blocked.deletionJobId, 'reveal')).body;
    expect(obstacles.map(({ name }) => name)).toEqual([`id:${kind}:public.payouts.gateway_shop_id`]);
    const word = { statement: "These are the gateway's own ids.", approvedBy: 'Dana' };
    const { state } = await world.actAndDrain(blocked.deletionJobId, 'attest', { name: obstacles[0].name, ...word });
    expect([state, await db.rows()]).toEqual(['VERIFIED', others.join(' ')]);
  });

  it('--catalog adds only what a migration made, and fails until each table is accounted for', async () => {
    const db = await createDatabase(`${SHOPS} ${CARTS}`);
    const before = (await draftOf(db, 'shops')).text.replace('  carts:', '  # Reviewed by Dana.\n  baskets:');
    const file = fileWith(before);
    const update = () => runDiscover(...flagsFor(db).slice(0, 2), '--catalog', file);
    expect([(await update()).code, readFileSync(file, 'utf8')]).toEqual([0, before]);

    await db.sql(`CREATE TABLE refunds (${ID}, cart_id int); CREATE TABLE rates (${ID})`);
    expect(await update()).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('1 resource and 1 open question'),
    });
    const after = readFileSync(file, 'utf8');
    expect(after).toContain('# Reviewed by Dana.');
    expect(parseCatalog(after, file).resources.refunds).toMatchObject({ value: '{baskets.id}', secret: db.eraser });
    expect([(await update()).code, readFileSync(file, 'utf8')]).toEqual([1, after]);

    const answered = fileWith(`${after}noTenantData: [{ match: "${kind}:public.rates", reason: Public. }]\n`);
    expect((await runDiscover(...flagsFor(db), '--catalog', answered)).code).toBe(0);
  });

  it('a table that is larger than its sample is tested by lookups, and its rare types are found', async () => {
    const db = await createDatabase(`${SHOPS}
      CREATE TABLE carts (${ID}, shop_id int); ${rows('carts', 3000, (n) => [n, turn(n)])}
      CREATE TABLE notes (${ID}, about_type text, about_id int);
      ${rows('notes', 1000, (n) => (n === 500 ? [n, 'Shop', 2] : [n, 'Cart', 1000 + n]))}`);
    const { ways, open } = await draftOf(db, 'shops');
    expect([ways.notes.anyOf, open]).toEqual([
      [
        { column: 'about_id', where: { about_type: 'Shop' } },
        { column: 'about_id', value: '{carts.id}', where: { about_type: 'Cart' } },
      ],
      {},
    ]);
  });

  it('names that look like SQL or YAML stay text', async () => {
    const odd = `"it's: #1 ""x"" \`y\` }"`;
    const db = await createDatabase(
      `${SHOPS} CREATE TABLE ${odd} (shop_id int, ${odd} text); INSERT INTO ${odd} VALUES (1, 'a')`,
    );
    const { resources } = await draftOf(db, 'shops');
    expect(Object.values(resources).map(({ table }) => table)).toEqual(['public.shops', `public.it's: #1 "x" \`y\` }`]);
  });

  it('a wrong password or root is named, and the password is not', async () => {
    const db = await createDatabase(SHOPS);
    const flags = flagsFor(db);
    const refused = await runDiscover(flags[0], flags[1].replace(':first@', ':hunter2@'), '--root', 'shops');
    expect(refused.error).toContain("refused the URL's user name or password");
    expect(JSON.stringify(refused)).not.toContain('hunter2');
    expect((await runDiscover(...flags, '--root', 'shop')).error).toContain('Did you mean shops?');
  });
});

const draft = async (definition, root = 'shops') => draftOf(await servers.postgres(definition), root);

it("follows Django's prefixes and content types, and leaves the rows that a user only edited", async () => {
  const { ways, open } = await draft(
    `CREATE TABLE crm_clinic (${ID}); INSERT INTO crm_clinic VALUES (1), (2), (3);
    CREATE TABLE auth_user (${ID}); ${rows('auth_user', 4, (n) => [n])}
    CREATE TABLE crm_clinicmember (${ID}, clinic_id int, user_id int); ${rows('crm_clinicmember', 3, (n) => [n, n, n])}
    CREATE TABLE crm_carevisit (${ID}, clinic_id int, updated_by_id int REFERENCES auth_user);
    ${rows('crm_carevisit', 6, (n) => [n, turn(n), n === 1 ? 4 : turn(n)])}
    CREATE TABLE crm_dose (${ID}, care_visit_id int); ${rows('crm_dose', 6, (n) => [n, n])}
    CREATE TABLE django_content_type (${ID}, app_label text, model text);
    INSERT INTO django_content_type VALUES (8, 'crm', 'carevisit'), (9, 'gone', 'thing');
    CREATE TABLE crm_flag (${ID}, content_type_id int REFERENCES django_content_type, object_id int);
    ${rows('crm_flag', 6, (n) => [n, n < 6 ? 8 : 9, n])}
    CREATE TABLE crm_banner (${ID}, updated_by_id int REFERENCES auth_user); INSERT INTO crm_banner VALUES (1, 1)`,
    'crm_clinic',
  );
  expect(ways).toMatchObject({
    auth_user: { column: 'id', value: '{crm_clinicmember.user_id}' },
    crm_dose: { column: 'care_visit_id', value: '{crm_carevisit.id}' },
    crm_flag: { column: 'object_id', value: '{crm_carevisit.id}', where: { content_type_id: '8' } },
  });
  expect(Object.keys(open)).toEqual(['crm_flag.object_id', 'crm_banner', 'django_content_type']);
});

it("follows Laravel's pivot tables and class names, and finds what a polymorphic pair points at", async () => {
  const { ways, open } = await draft(`${SHOPS}
    CREATE TABLE users (${ID}, shop_id int); ${rows('users', 3, (n) => [n, n])}
    CREATE TABLE shop_user (shop_id int, user_id int); ${rows('shop_user', 3, (n) => [n, n])}
    CREATE TABLE fax_lines (${ID}); ${rows('fax_lines', 6, (n) => [n])}
    CREATE TABLE desks (${ID}, shop_id int, line_type text, line_id int);
    ${rows('desks', 6, (n) => [n, turn(n), String.raw`App\Models\FaxLine`, n])}`);
  expect([ways, open]).toEqual([
    {
      shops: { column: 'id' },
      desks: { column: 'shop_id' },
      shop_user: { column: 'shop_id' },
      users: { column: 'id', value: '{shop_user.user_id}' },
      'users-shop_id': { column: 'shop_id', set: { shop_id: null } },
      'desks-fax_lines': { column: 'shop_id', where: { line_type: String.raw`App\Models\FaxLine` } },
      fax_lines: { column: 'id', value: '{desks-fax_lines.line_id}' },
    },
    {},
  ]);
});

it("follows Prisma's names, and random ids whatever their column is called", async () => {
  const uuid = (n) => `00000000-0000-4000-8000-00000000000${n}`;
  const { ways, policy, open } = await draft(
    `CREATE TABLE "Branding" (id text PRIMARY KEY); ${rows('"Branding"', 2, (n) => [`branding${n}`])}
    CREATE TABLE "Studio" (id text PRIMARY KEY, "brandingId" text UNIQUE REFERENCES "Branding", "parentId" text REFERENCES "Studio");
    ${rows('"Studio"', 2, (n) => [uuid(n), `branding${n}`, null])}
    CREATE TABLE "Reel" (id text PRIMARY KEY, "spaceId" text); ${rows('"Reel"', 2, (n) => [`reel-000${n}`, uuid(n)])}
    CREATE TABLE "_Sequel" ("A" text NOT NULL REFERENCES "Reel", "B" text NOT NULL REFERENCES "Reel");
    CREATE TABLE "Charge" (id text PRIMARY KEY, "studioId" text); INSERT INTO "Charge" VALUES ('1', 'acct_12345678')`,
    'Studio',
  );
  expect([policy.tenantIds, Object.keys(open)]).toEqual(['uuid', ['Charge']]);
  expect(ways).toEqual({
    Studio: { column: 'id' },
    Reel: { column: 'spaceId' },
    Sequel: { through: 'Reel', foreignKey: '_Sequel_A_fkey' },
    Branding: { column: 'id', value: '{Studio.brandingId}' },
    'Studio-parentId': { column: 'parentId', set: { parentId: null } },
  });
});

it('believes an integer column only as far as the rest of its row agrees', async () => {
  const { ways, open } = await draft(`${SHOPS} ${CARTS}
    CREATE TABLE lines (${ID}, cart_id int); ${rows('lines', 12, (n) => [n, n])}
    CREATE TABLE scans (${ID}, cart_id int, line_id int REFERENCES lines); ${rows('scans', 11, (n) => [n, n + 1, n])}
    CREATE TABLE visits (${ID}, cart_id int, venue_id int); ${rows('visits', 12, (n) => [n, n, turn(n)])}
    CREATE TABLE posters (${ID}, venue_id int); ${rows('posters', 3, (n) => [n, n])}
    CREATE TABLE linked_carts (${ID}, cart_id int, linked_cart_id int); ${rows('linked_carts', 9, (n) => [n, 10 - n, 13 - n])}
    CREATE TABLE loans (${ID}, shop_id int, line_id int REFERENCES lines); ${rows('loans', 6, (n) => [n, turn(n + 1), n])}
    CREATE TABLE jobs (${ID}, queue_id int); ${rows('jobs', 12, (n) => [n, turn(n)])}
    CREATE TABLE sales (${ID}, buyer_id int NOT NULL REFERENCES shops, seller_id int NOT NULL REFERENCES shops);
    ${rows('sales', 3, (n) => [n, n, turn(n + 1)])}`);
  expect([ways.scans, ways.posters]).toEqual([{ through: 'lines' }, { column: 'venue_id' }]);
  expect(ways.linked_carts).toEqual({ column: 'cart_id', value: '{carts.id}' });
  expect(open).toEqual({
    loans: expect.stringContaining('lead to other tenants'),
    jobs: expect.stringContaining('No column leads to a tenant'),
    sales: expect.stringContaining('lead to other tenants'),
  });
});

it("does not take a list for a tenant's own because each tenant happens to use another row", async () => {
  const { open } = await draft(`CREATE TABLE plans (${ID}); ${rows('plans', 4, (n) => [n])}
    CREATE TABLE dialects (${ID}); ${rows('dialects', 40, (n) => [n])}
    CREATE TABLE shops (${ID}, plan_id int REFERENCES plans, dialect_id int REFERENCES dialects);
    ${rows('shops', 4, (n) => [n, n, n])}`);
  expect(Object.keys(open)).toEqual(['dialects', 'plans']);
});

it('drafts from the schema alone where there are no rows, and takes partitions, views and silos as coverage does', async () => {
  const { ways, open } = await draft(`${SHOPS}
    CREATE TABLE carts (${ID}, shop_id int NOT NULL);
    CREATE TABLE hits (shop_id int, at date) PARTITION BY RANGE (at); CREATE TABLE hits_all PARTITION OF hits DEFAULT;
    CREATE TABLE notes (${ID}, shop_id int REFERENCES shops, cart_id int REFERENCES carts);
    CREATE VIEW recent AS SELECT * FROM carts; CREATE MATERIALIZED VIEW totals AS SELECT * FROM carts WITH NO DATA;
    CREATE SCHEMA shop_1 CREATE TABLE things (id int); CREATE SCHEMA shop_2 CREATE TABLE things (id int)`);
  expect(ways).toEqual({
    shops: { column: 'id' },
    carts: { column: 'shop_id' },
    hits: { column: 'shop_id' },
    notes: { anyOf: [{ column: 'shop_id' }, { through: 'carts' }] },
    schemas: { schema: 'shop_{tenant}' },
  });
  expect(open).toEqual({ totals: expect.stringContaining('materialised view') });
});

it("keeps a shared user's own rows that only name a tenant, and erases those that are one for each tenant", async () => {
  const { ways, open } = await draft(`${SHOPS}
    CREATE TABLE users (${ID}); ${rows('users', 2, (n) => [n])}
    CREATE TABLE shop_user (shop_id int, user_id int); INSERT INTO shop_user VALUES (1, 1), (2, 1), (3, 2);
    CREATE TABLE passes (${ID}, user_id int NOT NULL, shop_id int); CREATE INDEX ON passes (user_id);
    ${rows('passes', 1000, (n) => (n === 500 ? [n, 1, 1] : [n, 2, n % 2 ? 3 : null]))}
    CREATE TABLE alerts (${ID}, user_id int NOT NULL, shop_id int);
    INSERT INTO alerts VALUES (1, 1, 1), (2, 1, 2), (3, 2, NULL)`);
  const byUser = { column: 'user_id', value: '{users.id}' };
  expect(ways).toMatchObject({
    passes: byUser,
    'passes-shop_id': { column: 'shop_id', set: { shop_id: null } },
    alerts: { anyOf: [{ column: 'shop_id' }, { ...byUser, where: { shop_id: null } }] },
  });
  expect(Object.keys(open)).toEqual(['passes.shop_id']);
});
