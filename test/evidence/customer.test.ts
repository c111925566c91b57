import { describe, expect, test } from 'vitest';
import { customerTextOf } from '../../lib/catalog/customer-text.js';
import { catalogWarnings } from '../../lib/catalog/warnings.js';
import { DAY } from '../../lib/core/duration.js';
import { customerCertificateOf } from '../../lib/deletion/model/certify-customer.js';
import { fingerprintOf } from '../../lib/evidence/certificate.js';
import { checkCertificate } from '../../lib/evidence/verify.js';
import { KINDS } from '../../lib/stores/kinds.js';
import { RELEASED, upgraded } from '../formats/upgraded.js';
import { MemoryRows, table } from '../support/memory-rows.js';
import { bucket, seededWorld, World } from '../support/world.js';
import { AT, checked, exception, KEY, resource } from './certificates.js';
import { APPROVAL, askForCustomers, customersCertificate, HELP_DESK, ISSUER, readableText } from './customer-worlds.js';

async function closed(options = HELP_DESK) {
  const seeded = seededWorld(options);
  const id = (await seeded.world.close('acme', { reference: 'DSR-2030/17' })).deletionJobId;
  return { ...seeded, id, ...(await customersCertificate(seeded.world, id)) };
}

test('names the issuer, adds up each description without its replicas, and says what is kept, until when and why', async () => {
  const { world, stores, id, certificate } = await closed();
  const full = await world.certificate(id);
  expect(certificate).toMatchObject({
    issuer: ISSUER,
    reference: 'DSR-2030/17',
    deletionJobId: id,
    serial: full.serial,
  });
  expect(certificate.fullCertificate).toBe(fingerprintOf(full));
  expect(certificate.categories).toEqual([
    { description: 'Uploaded files', result: 'absent', deleted: 2 },
    { description: 'Invoices', result: 'excepted', deleted: 0 },
    { description: 'Database records', result: 'absent', deleted: 1 },
  ]);
  expect(certificate.kept).toMatchObject([
    {
      what: 'Retained data',
      categories: [1],
      until: full.exceptions[0].until,
      safeguard: expect.stringContaining('Tax law'),
    },
    { what: 'Other copies', categories: [0, 2], until: full.exceptions[1].until },
  ]);
  expect(certificate.searches).toMatchObject([
    { description: 'File storage', stores: 4, searched: 4 },
    { description: 'Databases', stores: 1, searched: 1 },
  ]);
  expect(stores.dump().files).toEqual(['acme-test/1']);
});

test('counts anonymised and shared items apart from erased ones', async () => {
  const description = 'People';
  const resources = {
    members: table('members', { column: 'org' }),
    users: table('users', { column: 'id', value: '{members.user}', description }),
    payers: table('payers', { column: 'org', set: { name: 'blank' }, description }),
  };
  const members = [
    ['acme', 'ann'],
    ['acme', 'both'],
    ['globex', 'both'],
  ].map(([org, user]) => ({ org, user }));
  const rows = { members, users: [{ id: 'ann' }, { id: 'both' }], payers: [{ org: 'acme', name: 'Ann' }] };
  const world = new World({ resources, stores: new MemoryRows(rows) });
  const { certificate } = await customersCertificate(world, (await world.close('acme')).deletionJobId);
  expect(certificate.categories).toContainEqual({
    description,
    result: 'anonymised',
    deleted: 1,
    anonymised: 1,
    shared: 1,
  });
});

test('is never taken for the full certificate', async () => {
  const { world, id, jws } = await closed();
  await expect(checkCertificate(jws, [KEY])).rejects.toThrow("a customer's certificate");
  expect((await world.call('GET', `/v1/deletions/${id}/certificate?audience=Customer`)).status).toBe(400);
  expect((await world.call('GET', `/v1/deletions/${id}/certificate?audiance=customer`)).status).toBe(400);
});

test('is withdrawn and issued again with the full one', async () => {
  const { world, id } = await closed();
  await world.act(id, 'replay');
  expect(await askForCustomers(world, id)).toMatchObject({ status: 410 });
  await world.drain();
  await world.pass(40 * DAY, 10 * DAY);
  const [{ certificate }, full] = [await customersCertificate(world, id), await world.certificate(id)];
  expect(full.serial).toBe(3);
  expect(certificate).toMatchObject({ serial: 3, fullCertificate: fingerprintOf(full) });
  expect(certificate.kept[1]).toMatchObject({ what: 'Other copies', overdue: true });
});

test('has no issuer if the catalog has none, and takes the words of a catalog that was deployed since the request', async () => {
  expect((await closed({ resources: { files: bucket('files') } } as never)).certificate).not.toHaveProperty('issuer');
  const { world } = seededWorld({ policy: { gracePeriod: '1d' } });
  const id = await world.submit('acme');
  world.deploy({
    policy: { gracePeriod: '1d', issuer: ISSUER },
    resources: { files: bucket('files', { description: 'Photos' }) },
  });
  await world.pass(2 * DAY, DAY);
  const { certificate } = await customersCertificate(world, id);
  expect(certificate).toMatchObject({ issuer: ISSUER, categories: [{ description: 'Photos', deleted: 1 }] });
});

test('a job that the first release certified has none until it is replayed, and the refusal says so', async () => {
  const { world, id } = await upgraded('verified');
  expect((await askForCustomers(world, id)).body).toMatchObject({
    status: 404,
    code: 'no-customer-certificate',
    detail: expect.stringContaining(`closeout replay ${id}`),
  });
  await world.act(id, 'replay');
  await world.pass(DAY, DAY / 24);
  expect((await customersCertificate(world, id)).certificate.serial).toBe(2);
});

describe('over every kind of store', () => {
  const released = RELEASED['on a catalog of every kind'].document;
  const resources = {
    ...released.resources,
    people: { kind: 'cognito', userPool: 'us-east-1_AbC123xyz', group: '{tenant}' },
    bills: {
      kind: 'mysql',
      secret: 'shop-eraser',
      verifySecret: 'shop-reader',
      table: 'shop.bills',
      column: 'tenant_id',
    },
    silo: { kind: 'stack', name: 'tenant-{tenant}' },
    keys: { kind: 'secrets', prefix: 'tenants/{tenant}/' },
    settings: { kind: 'parameters', prefix: '/tenants/{tenant}/' },
    trail: { kind: 'log-groups', name: '/tenants/{tenant}' },
  };
  const OWN_KINDS = ['ledger', 'attested', 'ignored-drift', 'links-collected-afresh', 'reopened', 'recovery-window'];
  const { catalog } = new World({ ...released, resources });

  /** The customer's certificate, if `said` is in every free text of the catalog and of the full certificate. */
  async function saying(said) {
    const targets = catalog.targets.map((each) => ({ ...each, config: { ...each.config, description: said } }));
    const current = { ...catalog, targets };
    const ids = catalog.targets.map(({ id }) => id);
    const kinds = [...Object.values(catalog.exceptions).map(({ kind }) => kind), 'retain', ...OWN_KINDS];
    const { certificate } = await checked({
      reference: said,
      resources: catalog.targets.map(({ id, config, place }) =>
        resource({ name: id, kind: config.kind, location: place.location }),
      ),
      searches: ids.map((id) => ({
        resources: [id],
        result: 'searched',
        searchedAt: AT,
        notSearched: [said],
        onlyWhereNamed: ['{alias.org}'],
      })),
      declared: [{ match: said, reason: said }],
      exceptions: kinds.map((kind) => exception({ name: said, kind, covers: ids, because: said, approvedBy: said })),
    });
    return JSON.stringify(customerCertificateOf(certificate, catalog, current));
  }

  test('no name or location gets through any free text', async () => {
    expect(new Set(catalog.targets.map(({ config }) => config.kind))).toEqual(new Set(Object.keys(KINDS)));
    expect(await saying('Wedding photos')).toContain('Wedding photos');
    const internal = [
      ...catalog.targets.map(({ place }) => place.location),
      ...Object.keys(resources).map((name) => `the ${name} table`),
      ...['111122223333', '1111-2222-3333', 'arn:aws:kms:eu-west-1:999988887777:key/x', 'profile@eu-west-1'],
      ...[
        'UPLOADS-DR',
        'app-db-snapshots',
        'shop.bills',
        'erase-crm',
        'us-east-1_AbC123xyz',
        'byTenant',
        'db\u2011reader',
      ],
      ...['TENANT#', 'tenants/', 'alias/backups', '1234abcd-12ab-34cd-56ef-1234567890ab', 'bucket not-catalogued'],
    ];
    for (const name of internal) expect(await saying(`Marker: ${name} only`), name).not.toContain('Marker');
  });

  test('the signed text of a whole job holds nothing of the catalog, the caller or an attestation', async () => {
    // Nobody signs in to a store in memory.
    const { people: _, ...inMemory } = resources;
    const retain = { for: '1y', ...APPROVAL, inaccessibleBecause: 'Only arn:aws:iam::111122223333:role/Read can.' };
    const { world, stores } = seededWorld({ resources: { ...inMemory, invoices: { ...resources.invoices, retain } } });
    stores.prefixOf = () => '{tenant}/';
    stores.before = async (operation, target) =>
      operation === 'drift' && target === 'exports' ? [{ match: 's3:copy', why: 'Unknown.' }] : undefined;
    const job = await world.close('acme', { aliases: { org: 'org-17', customer: 'cus-17' } });
    const id = job.deletionJobId;
    await world.actAndDrain(id, 'attest', {
      name: job.obstacles[0].name,
      statement: 'Emptied by hand.',
      approvedBy: 'Dana',
    });
    const { jws, certificate } = await customersCertificate(world, id);
    expect(certificate.kept.map(({ what }) => what)).toEqual(['Retained data', 'Not confirmed by a check']);
    const { deletionJobId, fullCertificate } = certificate;
    const text = [deletionJobId, fullCertificate, KEY.kid].reduce(
      (rest, id) => rest.replace(id, ''),
      readableText(jws),
    );
    expect(text).not.toMatch(/arn:|\d{12}|-west-|:\/\/|\{tenant|#|Dana|by hand|Operator|acme|s3|-17\b/);
    const words = text.split(/[^\w-]+/);
    expect(words.filter((word) => Object.hasOwn(resources, word) || Object.hasOwn(KINDS, word))).toEqual([]);
  });
});

describe('free text', () => {
  const { catalog } = new World(HELP_DESK);
  test.each([
    'Uploaded files',
    'The tickets index, and PDF/CSV/XLSX exports',
    'Tickets, replies and/or notes (e.g. drafts)',
    'Only a break-glass role can restore point-in-time backups, 24/7.',
    'Kept under § 147 AO and Art. 17(3)(b) GDPR.',
    'Single sign-on settings & API keys',
    'Hochgeladene Dateien für Rechnungsprüfungen',
  ])('%j is shown', (text) => {
    expect(customerTextOf([catalog]).inDescription(text)).toBeUndefined();
  });

  test("a resource's name is left out of a reason, unless a description has that word", () => {
    const { inReason } = customerTextOf([catalog]);
    expect([inReason('Nobody reads thumbs.'), inReason('Nobody reads invoices.')]).toEqual(['thumbs', undefined]);
  });

  test('validate says which text customers will not see', () => {
    const retain = { for: '1y', ...APPROVAL, inaccessibleBecause: 'It is in eu-west-1.' };
    const resources = { files: bucket('files', { prefix: 't/{tenant}/', description: 'All of files-bucket', retain }) };
    expect(catalogWarnings(new World({ policy: { issuer: ISSUER }, resources }).catalog)).toEqual([
      expect.stringContaining('files.description: "files-bucket"'),
      expect.stringContaining('files.retain.inaccessibleBecause: "eu-west-1"'),
    ]);
  });
});
