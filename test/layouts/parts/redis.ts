const kind = 'redis';
const entry = (key, type, value) => ({ kind, at: '0', key, body: { type, value } });

export function addRedis(app) {
  const { dice, tenant, word } = app;
  const { redis: url } = app.urls;
  const [placeholder, spell] = app.spelling(0.1);
  const tenants = app.tenantsIn('cache');
  const login = { url, secret: 'redis-eraser', verifySecret: 'redis-reader' };
  const resource = (name, rest) => app.resource(name, 'cache', { kind, ...login, ...rest });
  const put = (name, owner, key) => app.put(name, owner, entry(key, 'string', JSON.stringify(app.remarks(owner))));
  const stray = (how, ...item) => app.stray(how, () => entry(...item));

  const home = dice.pick([(id) => `cache:${id}:`, (id) => `app:v2:${word}:${id}:`, (id) => `cache:{${id}}:`]);
  resource('cache', { prefix: home(placeholder) });
  for (const each of tenants) put('cache', each, `${home(spell(each))}page:${app.title()}`);

  function quotas() {
    resource('quotas', { key: `quota:${placeholder}` });
    for (const each of tenants) put('quotas', each, `quota:${spell(each)}`);
    stray('with a suffix', `quota:${spell(tenant)}:daily`, 'string', '1');
  }

  function counters() {
    resource('counters', { key: `hits:${placeholder}:{0..3}` });
    for (const each of tenants) put('counters', each, `hits:${spell(each)}:${dice.between(2, 3)}`);
  }

  function logins() {
    app.linked(
      'users',
      (link) => resource('logins', { prefix: `login:${link}:` }),
      (each, user) => app.put('logins', each, entry(`login:${user}:web`, 'string', 'token')),
    );
  }

  function active() {
    const [key, type] = [dice.pick(['active', `${word}s:active`]), dice.pick(['set', 'zset', 'hash', 'list'])];
    const holding = (members) => entry(key, type, members.map(({ id }) => id).sort());
    const others = tenants.filter(({ closes }) => !closes);
    resource('active', { key, member: '{tenant}' });
    if (tenants.length > 0)
      app.put('active', tenant, holding(tenants), others.length > 0 ? holding(others).body : null);
  }

  function settings() {
    app.declare(`redis:${new URL(url).host}/0:config:*`);
    app.put('cache', null, entry('config:retries', 'string', '7'));
    stray('in a declared set', `config:beta-${word}s`, 'set', [tenant.id]);
  }

  app.choose([quotas, counters, logins, active, settings], 1, 3);
  stray('under a client’s prefix', `laravel:${home(spell(tenant))}1`, 'string', '1');
  stray('in a new set', 'trials', dice.pick(['set', 'hash']), [tenant.id]);
  stray('in a value', `job:${dice.hex(8)}`, 'string', JSON.stringify({ [`${word}Id`]: tenant.id }));
}
