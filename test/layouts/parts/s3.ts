import { RETAIN } from '../app.js';

const kind = 's3';
const object = (at, key) => ({ kind, at, key, body: {} });

/** One bucket, with a top folder for each purpose. */
function sharedBucket(app) {
  const { dice, tenant, word } = app;
  const [placeholder, spell] = app.spelling();
  const root = dice.pick(['', '', 'prod/']);
  const tenants = app.tenantsIn('files');
  const resource = (name, rest) => app.resource(name, 'files', { kind, bucket: 'files', ...rest });
  const put = (name, owner, key) => app.put(name, owner, object('files', root + key));
  const stray = (how, key) => app.stray(how, () => object('files', root + key));
  const file = () => `${app.title()}.${dice.pick(['pdf', 'png'])}`;
  const folder = dice.pick([`${word}s/`, 't/', `${word}=`, `uploads/${word}-`]);

  resource('uploads', { prefix: `${root}${folder}${placeholder}/` });
  for (const each of tenants) {
    put('uploads', each, `${folder}${spell(each)}/${file()}`);
    if (dice.chance(0.5)) put('uploads', each, `${folder}${spell(each)}/${app.title()}/${file()}`);
  }

  function exports() {
    resource('exports', { key: `${root}exports/${placeholder}.zip` });
    for (const each of tenants) put('exports', each, `exports/${spell(each)}.zip`);
    stray('with another suffix', `exports/${spell(tenant)}.csv`);
  }

  function dated() {
    const [pattern, days] = dice.pick([
      [`lake/dt=*/${word}=`, ['01-07', '12-01'].map((day) => `lake/dt=2030-${day}/${word}=`)],
      ['logs/*/*/*/', ['logs/2030/1/7/', 'logs/2030/12/01/']],
    ]);
    resource('lake', { prefix: `${root}${pattern}${placeholder}/` });
    for (const each of tenants) put('lake', each, `${dice.pick(days)}${spell(each)}/part-1.gz`);
  }

  function sharded() {
    resource('chunks', { prefix: `${root}chunks/{00..02}/${placeholder}/` });
    for (const each of tenants) put('chunks', each, `chunks/0${dice.between(1, 2)}/${spell(each)}/${dice.hex(8)}`);
  }

  function projects() {
    app.linked(
      'projects',
      (link) => resource('media', { prefix: `${root}projects/${link}/` }),
      (each, project) => put('media', each, `projects/${project}/${file()}`),
    );
    if (!app.sources.projects?.tenants.includes(tenant)) return;
    stray('under a linked value', `previews/project/${tenant.projects[0]}/a.png`);
  }

  const named = (things, name, key) => () =>
    app.linked(
      things,
      (link) => resource(name, { key: root + key(link) }),
      (each, value) => put(name, each, key(value)),
    );

  function invoices() {
    resource('invoice-files', { prefix: `${root}invoices/${placeholder}/`, retain: RETAIN });
    for (const each of tenants) put('invoice-files', each, `invoices/${spell(each)}/2030-01.pdf`);
  }

  function assets() {
    app.declare(`s3:files:${root}public/*`);
    for (const key of ['public/logo.svg', `public/help/${file()}`]) put('uploads', null, key);
    stray('in a declared place', `public/${word}s/${tenant.id}/logo.png`);
  }

  const receipts = named('orders', 'receipts', (order) => `receipts/${order}.pdf`);
  const blobs = named('blobs', 'blobs', (blob) => `blobs/${blob}`);
  const avatars = named('users', 'avatars', (user) => `avatars/${user}.png`);
  app.choose([exports, dated, sharded, projects, receipts, blobs, avatars, invoices, assets], 1, 4);
  stray('under a new folder', `thumbs/${tenant.id}/a.png`);
  stray('in a file name', `backups/${tenant.id}-2030-01-01.tar`);
  stray('under a date', `dt=2030-01-01/${word}=${tenant.id}/a`);
  stray('under a new version', `v2/${folder}${spell(tenant)}/a.pdf`);
  const twin = app.twin(spell(tenant));
  if (twin) stray('in another case', `${folder}${twin}/old.pdf`);
}

/** Keys that start with the id, or are wholly a recorded value. */
function bareBucket(app) {
  const resource = (rest) => app.resource('bare', 'store', { kind, bucket: 'store', ...rest });
  if (app.sources.blobs && app.dice.chance(0.5)) {
    app.linked(
      'blobs',
      (key) => resource({ key }),
      (each, blob) => app.put('bare', each, object('store', blob)),
    );
  } else {
    resource({ prefix: '{tenant}/' });
    for (const each of app.tenantsIn('store')) app.put('bare', each, object('store', `${each.id}/${app.title()}.pdf`));
  }
  app.stray('beside bare keys', () => object('store', `tmp/${app.word}/${app.tenant.id}/a.pdf`));
}

function silos(app) {
  const isLegal = ({ id }) => /^[a-z\d-]+$/i.test(id);
  const placeholder = /[A-Z]/.test(app.tenant.id) ? '{tenant|lower}' : '{tenant}';
  app.resource('buckets', 'buckets', { kind, bucket: `vault-${placeholder}` });
  for (const each of app.tenantsIn('buckets').filter(isLegal)) {
    app.put('buckets', each, object(`vault-${each.id.toLowerCase()}`, 'a.pdf'));
  }
}

export function addS3(app) {
  const hasSharedBucket = app.dice.chance(0.85);
  if (hasSharedBucket) sharedBucket(app);
  if (!hasSharedBucket || app.dice.chance(0.2)) app.dice.pick([bareBucket, silos])(app);
}
