const kind = 'opensearch';
const document = (at, key, body) => ({ kind, at: `layouts-${at}`, key, body });

export function addOpenSearch(app) {
  const { dice, tenant, word } = app;
  const field = `${word}_id`;
  const resource = (name, index, rest) =>
    app.resource(name, `search ${index}`, { kind, url: app.urls.opensearch, index: `layouts-${index}`, ...rest });
  const tenants = app.tenantsIn('search');
  const isShared = dice.chance(0.5);

  resource('search', 'docs', { field });
  if (isShared) resource('shares', 'docs', { field: 'readers', member: '{tenant}' });
  for (const each of tenants) {
    const body = { [field]: each.id, title: app.title(), ...app.remarks(each) };
    const item = (rest?) => document('docs', dice.hex(12), { ...body, ...rest });
    app.put('search', each, item());
    if (isShared && !each.closes) app.put('shares', tenant, item({ readers: [tenant.id] }), { ...body, readers: [] });
  }

  function comments() {
    app.linked(
      'projects',
      (value) => resource('comment-search', 'comments', { field: 'project_id', value }),
      (each, project_id) =>
        app.put('comment-search', each, document('comments', dice.hex(12), { project_id, ...app.remarks(each) })),
    );
  }

  function silos() {
    resource('log-indexes', `logs-${app.rule === 'text' ? '{tenant|lower}' : '{tenant}'}`, {});
    for (const each of tenants)
      app.put('log-indexes', each, document(`logs-${each.id.toLowerCase()}`, '1', { line: 'up' }));
  }

  app.choose([comments, silos], 0, 2);
  app.stray('in a misspelt field', () => document('docs', dice.hex(12), { [`${word}Id`]: tenant.id }));
  app.stray('in a document’s id', () => document('docs', `${word}:${tenant.id}:1`, { title: 'report' }));
  app.stray('in another index', () => document('archive', dice.hex(12), { [field]: tenant.id }));
}
