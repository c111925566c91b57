/** Each gives the closing tenant's id, and ids for its neighbours. A `common` id also turns up by chance. */
const ID_FORMATS = {
  slug: () => ({ id: 'acme', others: ['acme-test', 'acme2', 'globex', 'ac', 'big-acme', 'acme.eu'] }),
  'long slug': () => ({ id: 'acme-eu', others: ['acme', 'acme-eu-2', 'acme-europe', 'initech', 'eu'] }),
  'mixed case': () => ({ id: 'org_2NxAcme', others: ['org_2NxAcme2', 'org_9QzGlobex', 'org_2Nx', 'org_2NxAcme_eu'] }),
  uuid: (dice) => ({ id: dice.id(), others: [dice.id(), dice.id(), dice.id()], rule: dice.pick(['uuid', 'text']) }),
  'upper uuid': (dice) => ({ id: dice.id().toUpperCase(), others: [1, 2, 3].map(() => dice.id().toUpperCase()) }),
  integer(dice) {
    const id = dice.pick([7, 7, 1, 12, 42, 1042]);
    const others = [`${id}0`, `1${id}`, `${id + 1}`, `${id + 2}`];
    return { id: `${id}`, others, rule: dice.pick(['integer', 'text']), common: true };
  },
  word(dice) {
    const id = dice.pick(['test', 'test', 'demo']);
    return { id, others: [`${id}-2`, `la${id}`, `acme-${id}`, 'globex'], common: true };
  },
};

export function shuffled(dice, list) {
  const ranked = list.map((each) => [dice.fraction(), each]);
  return ranked.sort(([a], [b]) => a - b).map(([, each]) => each);
}

/** Makes ids for one kind of thing. Serial numbers start near the tenant's id, so that they collide with it. */
function idMaker(dice, prefix, tenantId) {
  const format = dice.pick(['serial', 'serial', 'uuid', 'prefixed']);
  let serial = Math.max(0, (/^\d+$/.test(tenantId) ? Number(tenantId) : dice.pick([1, 100, 5000])) - 3);
  return { serial: () => `${++serial}`, uuid: () => dice.id(), prefixed: () => `${prefix}_${dice.hex(10)}` }[format];
}

/** The closing tenant, up to three neighbours, and what each owns. Some users and blobs belong to two of them. */
export function drawTenants(dice) {
  const format = dice.pick([...Object.keys(ID_FORMATS), 'slug', 'integer']);
  const { id, others, rule = 'text', common = false } = ID_FORMATS[format](dice);
  const ids = shuffled(dice, [id, ...shuffled(dice, others).slice(0, dice.between(1, 3))]);
  const [project, order, user, thing] = ['prj', 'ord', 'usr', 'id'].map((prefix) => idMaker(dice, prefix, id));
  const some = (make) => Array.from({ length: dice.between(1, 2) }, make);
  const tenants = ids.map((each) => ({
    id: each,
    closes: each === id,
    projects: some(project),
    orders: some(order),
    users: some(user),
    blobs: some(() => dice.hex(32)),
  }));
  const tenant = tenants.find(({ closes }) => closes);
  const neighbours = tenants.filter(({ closes }) => !closes);
  for (const [things, make] of Object.entries({ users: user, blobs: () => dice.hex(32) })) {
    if (dice.chance(0.4)) continue;
    const shared = make();
    for (const each of [tenant, dice.pick(neighbours)]) each[things].push(shared);
  }
  return { format, rule, common, tenant, tenants, newId: thing };
}
