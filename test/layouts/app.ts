import { drawTenants, shuffled } from './tenants.js';

export const RETAIN = { for: '7y', approvedBy: 'finance', inaccessibleBecause: 'Only auditors can read it.' };

export const nameOf = ({ kind, at, key }) => `${kind}:${at}:${key}`;

/**
 * An app under construction: a correct catalog, and a record of its data. An item is `{ kind, at, key, body }`, where
 * `at` is its table, bucket or index. Its `after` is its body once the tenant has closed, or null if it must be gone.
 */
export class App {
  resources = {};
  noTenantData = [];
  items = new Map();
  /** The store of each resource. */
  storeOf = {};
  /** For projects, orders, users and blobs: the link that lists them, and the tenants that its source knows. */
  sources = {};
  /** Makers of an item of the tenant's that no resource covers. */
  strays = [];
  /** The columns of each SQL table, parents first. */
  tables = {};
  presence = new Map();

  constructor(dice, urls) {
    Object.assign(this, { dice, urls }, drawTenants(dice));
    this.word = dice.pick(['tenant', 'tenant', 'org', 'account', 'workspace']);
  }

  /** Runs between `least` and `most` of the parts, in the order given. */
  choose(parts, least, most) {
    const chosen = shuffled(this.dice, parts).slice(0, this.dice.between(least, most));
    for (const part of parts) if (chosen.includes(part)) part();
  }

  /** The tenants that have data in a store. The closing one nearly always has. */
  tenantsIn(store) {
    const isPresent = ({ closes }) => this.dice.chance(closes ? 0.95 : 0.75);
    if (!this.presence.has(store)) this.presence.set(store, this.tenants.filter(isPresent));
    return this.presence.get(store);
  }

  resource(name, store, config) {
    this.resources[name] = config;
    this.storeOf[name] = store;
  }

  declare(match) {
    this.noTenantData.push({ match, reason: 'Our own.' });
  }

  /** An item that several tenants put is shared, and must stay. So must one with no owner, or under `retain`. */
  put(resource, owner, item, after = null) {
    const isErased = owner?.closes && !this.resources[resource]?.retain;
    const known = this.items.get(nameOf(item));
    if (known) known.after = isErased ? known.after : known.body;
    else this.items.set(nameOf(item), { ...item, resource, after: isErased ? after : item.body });
  }

  stray(how, make) {
    this.strays.push({ how, make });
  }

  offer(things, link, tenants) {
    this.sources[things] ??= { link: `{${link}}`, tenants };
  }

  /** Calls `put(tenant, value)` for each value of a source, after `define(link)`. Without the source, does nothing. */
  linked(things, define, put) {
    if (!this.sources[things]) return;
    define(this.sources[things].link);
    for (const tenant of this.sources[things].tenants) for (const value of tenant[things]) put(tenant, value);
  }

  /** Ordinary fields. A neighbour's often mention the closing tenant. */
  remarks(owner) {
    const { dice, tenant } = this;
    if (owner.closes || dice.chance(0.5)) return { note: dice.pick(['Paid in full', 'Call back', 'Draft']) };
    return dice.pick([{ note: `Moved here from ${tenant.id} in May` }, { note: 'Referred', partner: tenant.id }]);
  }

  /** A name that a user chose. A common id is anybody's word or number. */
  title() {
    const { id } = this.tenant;
    return this.dice.pick(['report', 'logo', 'q3-plan', ...(this.common ? [id, `${id}-notes`, `page-${id}`] : [])]);
  }

  /** The placeholder and the spelling of ids in a data layer, which sometimes folds them. */
  spelling(chance = 0.2) {
    const folds = this.rule === 'text' && this.dice.chance(chance);
    if (!folds) return ['{tenant}', ({ id }) => id];
    if (this.dice.chance(0.8)) return ['{tenant|lower}', ({ id }) => id.toLowerCase()];
    return ['{tenant|upper}', ({ id }) => id.toUpperCase()];
  }

  /** The id in another letter case, if it has one. */
  twin(id = this.tenant.id) {
    return [id.toUpperCase(), id.toLowerCase()].find((each) => each !== id);
  }
}
