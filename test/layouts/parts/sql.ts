import { RETAIN } from '../app.js';

/** A database whose rows hang off organisations, projects and users, with foreign keys or without. */
export function addSql(app, kind) {
  const { dice, tenant, word } = app;
  const tenants = app.tenantsIn('db');
  const hasKeys = dice.chance(0.6);
  const owner = `${word}_id`;
  const login = { kind, secret: `${kind}-eraser`, verifySecret: `${kind}-reader`, tls: false };
  const resource = (name, table, rest) => app.resource(name, 'db', { ...login, table: `public.${table}`, ...rest });
  let serial = 0;
  const row = (at, fields) => {
    const body = { id: `${++serial}`, ...fields };
    return { kind, at, key: body.id, body };
  };
  const put = (table, each, fields) => app.put(table, each, row(table, { ...fields, ...app.remarks(each) }));

  const typeOf = (values) => {
    if (values.every((value) => /^\d+$/.test(value))) return 'bigint';
    return kind === 'postgres' && values.every((value) => /^[\da-f-]{36}$/.test(value)) ? 'uuid' : 'varchar(64)';
  };
  const idsOf = (things) => typeOf(app.tenants.flatMap((each) => each[things]));
  const [ownerType, projectType, userType] = [
    app.rule === 'text' ? 'varchar(64)' : idsOf('id'),
    idsOf('projects'),
    idsOf('users'),
  ];
  const text = { type: 'varchar(200)' };
  const to = (parent, type) => ({ type, parent: hasKeys ? parent : undefined });
  const table = (name, columns) => {
    app.tables[name] = { id: { type: 'bigint' }, ...columns, note: text, partner: text };
  };
  const child = (parent, column) => (hasKeys ? { through: parent } : { column, value: `{${parent}.id}` });
  const [toOwner, toProject] = [to(`${word}s`, ownerType), to('projects', projectType)];

  table(`${word}s`, { id: { type: ownerType } });
  table('projects', { id: { type: projectType }, [owner]: toOwner });
  resource(`${word}s`, `${word}s`, { column: 'id' });
  resource('projects', 'projects', { column: owner });
  for (const each of tenants) {
    put(`${word}s`, each, { id: each.id });
    for (const id of each.projects) put('projects', each, { id, [owner]: each.id });
  }
  app.offer('projects', 'projects.id', tenants);
  const perProject = (make) => tenants.forEach((each) => void each.projects.map((project) => make(each, project)));

  function tasks() {
    table('tasks', { project_id: toProject });
    table('comments', { task_id: to('tasks', 'bigint') });
    resource('tasks', 'tasks', child('projects', 'project_id'));
    resource('comments', 'comments', child('tasks', 'task_id'));
    perProject((each, project_id) => {
      put('tasks', each, { project_id });
      put('comments', each, { task_id: `${serial}` });
    });
  }

  function audits() {
    table('orders', { id: { type: idsOf('orders') }, [owner]: toOwner });
    table('audits', { subject_type: text, subject_id: text });
    resource('orders', 'orders', { column: owner });
    for (const [type, things] of Object.entries({ Project: 'projects', Order: 'orders' })) {
      const name = `${things}-audits`;
      resource(name, 'audits', { column: 'subject_id', value: `{${things}.id}`, where: { subject_type: type } });
      for (const each of tenants) {
        for (const id of each[things]) app.put(name, each, row('audits', { subject_type: type, subject_id: id }));
      }
    }
    for (const each of tenants) for (const id of each.orders) put('orders', each, { id, [owner]: each.id });
    app.offer('orders', 'orders.id', tenants);
  }

  function users() {
    const last = `last_${owner}`;
    const remembers = dice.chance(0.5);
    table('users', { id: { type: userType }, [last]: toOwner });
    table('memberships', { [owner]: toOwner, user_id: to('users', userType) });
    table('sessions', { user_id: to('users', userType) });
    resource('memberships', 'memberships', { column: owner });
    resource('users', 'users', { column: 'id', value: '{memberships.user_id}' });
    resource('sessions', 'sessions', child('users', 'user_id'));
    if (remembers) resource('last-seen', 'users', { column: last, set: { [last]: null } });
    for (const id of new Set(tenants.flatMap((each) => each.users))) {
      const homes = tenants.filter((each) => each.users.includes(id));
      const user = row('users', { id, ...(remembers && { [last]: (homes.includes(tenant) ? tenant : homes[0]).id }) });
      const session = row('sessions', { user_id: id });
      if (homes.length > 1) app.put('users', tenant, user, { id });
      else app.put('users', homes[0], user);
      for (const each of homes) {
        app.put('sessions', each, session);
        put('memberships', each, { [owner]: each.id, user_id: id });
      }
    }
    app.offer('users', 'memberships.user_id', tenants);
  }

  function attachments() {
    table('attachments', { project_id: toProject, checksum: text });
    resource('attachments', 'attachments', child('projects', 'project_id'));
    for (const each of tenants) {
      for (const checksum of each.blobs) put('attachments', each, { project_id: each.projects[0], checksum });
    }
    app.offer('blobs', 'attachments.checksum', tenants);
  }

  function keys() {
    table('api_keys', { [owner]: toOwner, project_id: toProject });
    resource('api_keys', 'api_keys', { anyOf: [{ column: owner }, child('projects', 'project_id')] });
    for (const each of tenants) put('api_keys', each, { [owner]: each.id });
    perProject((each, project_id) => put('api_keys', each, { project_id }));
  }

  function payers() {
    table('payers', { [owner]: { type: ownerType }, name: text, email: text });
    const fate = dice.pick([{ retain: RETAIN }, { set: { name: 'erased', email: null } }]);
    resource('payers', 'payers', { column: owner, ...fate });
    for (const each of tenants) {
      const payer = row('payers', { [owner]: each.id, name: 'Kim', email: 'kim@example.com' });
      app.put('payers', each, payer, { id: payer.key, [owner]: each.id, name: 'erased' });
    }
  }

  function hooks() {
    table('hooks', { [owner]: toOwner, project_id: toProject });
    resource('hooks', 'hooks', { column: owner });
    for (const each of tenants) put('hooks', each, { [owner]: each.id, project_id: each.projects[0] });
    if (!tenants.includes(tenant)) return;
    app.stray('with no tenant, under a project', () => row('hooks', { project_id: tenant.projects[0] }));
  }

  function plans() {
    table('plans', { seats: { type: 'bigint' }, [`custom_for_${owner}`]: { type: ownerType } });
    app.declare(`${kind}:public.plans`);
    for (const seats of ['7', '42']) app.put('projects', null, row('plans', { seats }));
    app.stray('in a declared table', () => row('plans', { [`custom_for_${owner}`]: tenant.id }));
  }

  app.choose([tasks, audits, users, attachments, keys, payers, hooks, plans], 1, 3);
  app.stray('in a new table', () => ({
    ...row('imports', { [owner]: tenant.id }),
    columns: { id: { type: 'bigint' }, [owner]: { type: ownerType } },
  }));
  if (hasKeys || ownerType !== 'varchar(64)' || !app.twin()) return;
  const id = { bigint: '9999', uuid: dice.id() }[projectType] ?? 'prj_old';
  app.stray('in another case', () => row('projects', { id, [owner]: app.twin() }));
}
