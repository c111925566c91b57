import { RETAIN } from '../app.js';

const kind = 'dynamodb';
const row = (at, pk, sk, fields = {}) => ({ kind, at, key: `${pk} ${sk}`, body: { pk, sk, ...fields } });
const document = (at, id, fields) => ({ kind, at, key: id, body: { id, ...fields } });

/** Everything in one table, under overloaded keys. */
function singleTable(app) {
  const { dice, tenant, word } = app;
  const separator = dice.pick(['#', '#', '#', ':', '/']);
  const cased = dice.pick([(text) => text.toUpperCase(), (text) => text.toUpperCase(), (text) => text]);
  const key = (type, ...values) => [cased(type), ...values].join(separator);
  const [placeholder, spell] = app.spelling();
  const home = dice.chance(0.15) ? (id) => `$app#${word}id_${id}` : (id) => key(word, id);
  const tenants = app.tenantsIn('app');
  const resource = (name, locator) => app.resource(name, 'app', { kind, table: 'app', ...locator });
  const put = (name, owner, pk, sk, fields?) =>
    app.put(name, owner, row('app', pk, sk, { ...fields, ...app.remarks(owner) }));
  const stamp = dice.chance(0.4) ? ({ id }) => ({ [`${word}Id`]: id }) : () => ({});

  resource('home', { partitionKey: home(placeholder) });
  for (const each of tenants) {
    const pk = home(spell(each));
    put('home', each, pk, cased('meta'), { seats: 7, ...stamp(each) });
    for (const projectId of each.projects) put('home', each, pk, key('project', projectId), { projectId });
    for (const orderId of each.orders) put('home', each, pk, key('order', orderId), { orderId, total: 12 });
    for (const blob of each.blobs) put('home', each, pk, key('file', app.title(), blob), { blob });
  }
  app.offer('projects', 'home.projectId', tenants);
  app.offer('orders', 'home.orderId', tenants);
  app.offer('blobs', 'home.blob', tenants);

  function collections() {
    resource('collections', { partitionKeyPrefix: `${home(placeholder)}${separator}` });
    for (const each of tenants) {
      put('collections', each, [home(spell(each)), key('ticket', app.newId())].join(separator), 'v0', stamp(each));
    }
  }

  function shards() {
    const last = dice.pick([1, 2, 3]);
    resource('events', { partitionKey: key('events', placeholder, `{0..${last}}`) });
    for (const each of tenants) {
      for (const shard of [dice.between(0, last - 1), last]) {
        put('events', each, key('events', spell(each), shard), `2030-01-07T12:0${shard}:42Z`);
      }
    }
  }

  function members() {
    const scope = dice.chance(0.5) ? { partitionKeyPrefix: key('user', '') } : {};
    resource('members', { ...scope, sortKey: key(word, placeholder) });
    for (const each of tenants) {
      for (const userId of each.users) put('members', each, key('user', userId), key(word, spell(each)), { userId });
    }
    app.offer('users', 'members.userId', tenants);
    if (dice.chance(0.3)) return;
    app.linked(
      'users',
      (link) => resource('profiles', { partitionKey: key('user', link), sortKey: cased('profile') }),
      (each, user) => app.put('profiles', each, row('app', key('user', user), cased('profile'), { name: 'Kim' })),
    );
  }

  function indexed() {
    const byIndex = { index: 'gsi1', partitionKey: key(word, placeholder) };
    resource('articles', dice.pick([byIndex, { attribute: 'gsi1pk', value: byIndex.partitionKey }]));
    for (const each of tenants) {
      put('articles', each, key('article', app.newId()), 'v0', { gsi1pk: key(word, spell(each)), gsi1sk: '2030-01' });
    }
  }

  function lines() {
    const hasShipments = dice.chance(0.5);
    app.linked(
      'orders',
      (link) => resource('lines', { partitionKey: key('order', link) }),
      (each, order) => {
        const shipmentId = app.newId();
        put('lines', each, key('order', order), key('item', dice.pick([1, 7])), { shipmentId, quantity: 7 });
        if (hasShipments) put('shipments', each, key('shipment', shipmentId), cased('label'));
      },
    );
    if (hasShipments) resource('shipments', { partitionKey: key('shipment', '{lines.shipmentId}') });
    const [order] = tenant.orders;
    if (!app.sources.orders.tenants.includes(tenant)) return;
    app.stray('under a linked value', () => row('app', key('refund', 'order', order), 'v0'));
  }

  function settings() {
    app.declare(`dynamodb:app:${key('config', '*')}`);
    for (const name of ['limits', 'prices']) app.put('home', null, row('app', key('config', name), 'v1', { max: 7 }));
    app.stray('in a declared place', () => row('app', key('config', 'limits'), key(word, tenant.id)));
  }

  app.choose([collections, shards, members, indexed, lines, settings], 1, 4);
  app.stray('under a longer key', () => row('app', `${home(spell(tenant))}~${cased('billing')}`, 'v0'));
  app.stray('under a new key', () => row('app', key('export', tenant.id), 'v0'));
  app.stray('in a sort key', () => row('app', key('invite', app.newId()), key('for', word, tenant.id)));
  app.stray('in an attribute', () => row('app', key('job', app.newId()), 'v0', { [`${word}Id`]: tenant.id }));
  app.stray('in a set', () => row('app', key('group', 'beta'), 'v0', { [`${word}s`]: new Set([tenant.id]) }));
  const twin = app.twin(spell(tenant));
  if (twin) app.stray('in another case', () => row('app', home(twin), cased('legacy')));
}

/** Items under ids of their own, with the tenant in an attribute. */
function documents(app) {
  const { dice, tenant, word } = app;
  const attribute = dice.pick(['tenantId', `${word}Id`, `${word}_id`]);
  const locator = { kind, table: 'docs', attribute, ...(attribute === 'tenantId' && { index: 'byTenant' }) };
  const types = dice.chance(0.4) ? ['Page', 'Draft'] : ['Page'];
  const asNumber = app.rule === 'integer' && !locator.index && dice.chance(0.5);
  for (const type of types) {
    const name = `${type.toLowerCase()}s`;
    app.resource(name, 'docs', { ...locator, ...(types.length > 1 && { where: { type } }) });
    for (const each of app.tenantsIn('docs')) {
      const fields = { [attribute]: asNumber ? Number(each.id) : each.id, type, author: each.users[0] };
      app.put(name, each, document('docs', app.newId(), { ...fields, ...app.remarks(each) }));
    }
  }
  app.stray('in a misspelt attribute', () => document('docs', app.newId(), { [`${word}ID`]: tenant.id, type: 'Page' }));
  app.stray('in a map', () => document('docs', app.newId(), { meta: { [attribute]: tenant.id }, type: 'Page' }));
  if (types.length === 1) return;
  app.stray('of another type', () => document('docs', app.newId(), { [attribute]: tenant.id, type: 'Template' }));
}

/** Payers are anonymised, or invoices retained, beside cards that are erased. */
function billing(app) {
  const { dice } = app;
  const resource = (name, rest) => app.resource(name, 'billing', { kind, table: 'billing', ...rest });
  const isRetained = dice.chance(0.5);
  resource('cards', { partitionKey: 'CARD#{tenant}' });
  if (isRetained) resource('bills', { partitionKey: 'BILL#{tenant}', retain: RETAIN });
  else resource('payer', { partitionKey: 'BILL#{tenant}', set: { name: 'erased', email: null } });
  for (const each of app.tenantsIn('billing')) {
    app.put('cards', each, row('billing', `CARD#${each.id}`, '4242', app.remarks(each)));
    const bill = (fields) => row('billing', `BILL#${each.id}`, '2030-01', { total: 42, ...fields });
    const anonymous = bill({ name: 'erased' }).body;
    app.put(isRetained ? 'bills' : 'payer', each, bill({ name: 'Kim', email: 'kim@example.com' }), anonymous);
  }
}

/** Flags that list the tenants who have them, beside each tenant's own overrides. */
function flags(app) {
  const attribute = app.dice.pick([`${app.word}s`, 'enabledFor']);
  const tenants = app.tenantsIn('flags');
  const resource = (name, rest) => app.resource(name, 'flags', { kind, table: 'flags', ...rest });
  resource('flags', { partitionKeyPrefix: 'FLAG#', attribute, member: '{tenant}' });
  resource('overrides', { partitionKey: 'OVERRIDE#{tenant}' });
  const asSet = app.dice.chance(0.5);
  const flag = (members) => {
    const ids = members.map(({ id }) => id);
    return document(
      'flags',
      'FLAG#beta',
      asSet ? ids.length > 0 && { [attribute]: new Set(ids) } : { [attribute]: ids },
    );
  };
  app.put('flags', app.tenant, flag(tenants), flag(tenants.filter(({ closes }) => !closes)).body);
  for (const each of tenants) app.put('overrides', each, document('flags', `OVERRIDE#${each.id}`, app.remarks(each)));
}

function silos(app) {
  const table = app.dice.pick([(id) => `orders-${id}`, (id) => `prod.${id}.orders`]);
  app.resource('order-tables', 'tables', { kind, table: table('{tenant}') });
  for (const each of app.tenantsIn('tables'))
    app.put('order-tables', each, document(table(each.id), '1', { total: 7 }));
}

export function addDynamodb(app) {
  const hasSingleTable = app.dice.chance(0.75);
  if (hasSingleTable) singleTable(app);
  const others = [documents, billing, flags, silos].map((add) => () => add(app));
  app.choose(others, hasSingleTable ? 0 : 1, hasSingleTable ? 1 : 2);
}
