import { isDeclared } from '../../lib/catalog/declared.js';
import { scanItems } from '../../lib/stores/coverage/scan.js';
import { sharing } from '../../lib/stores/coverage/sharing.js';
import { render } from '../../lib/stores/shared/template.js';

const PAGE = 1000;

/** The store port in memory: each place is a set of keys, and a tenant's are those under its prefix. */
export class MemoryStores {
  places = new Map();
  /** Every call, as `operation target`. */
  calls = [];
  /** Runs before each call. It may throw, wait, or answer in the store's place. */
  before = async (_operation, _target, _signal) => undefined;

  listsAhead = false;

  keysOf(target) {
    if (!this.places.has(target)) this.places.set(target, new Set());
    return this.places.get(target);
  }

  put(target, ...keys) {
    for (const key of keys) this.keysOf(target).add(key);
  }

  dump() {
    return Object.fromEntries([...this.places].map(([target, keys]) => [target, [...keys].sort()]));
  }

  /** A resource of a kind that has no prefix keeps its keys under `{tenant}/`. */
  prefixOf({ config }) {
    return config.prefix ?? '{tenant}/';
  }

  matching(target, subject) {
    const prefix = render(this.prefixOf(target), subject);
    return [...this.keysOf(target.id)].filter((key) => key.startsWith(prefix)).sort();
  }

  async call(operation, target, signal, answer) {
    this.calls.push(`${operation} ${target.id}`);
    return (await this.before(operation, target.id, signal)) ?? answer();
  }

  /** By target. */
  backups = {};
  seeBackups = async ({ target }) => this.backups[target.id] ?? [];

  /** With several targets, it erases the first that has keys left, and so needs no cursor of its own. */
  openEraser = ({ targets, subject }) => ({
    list: (cursor, limit, signal) => {
      const [target = targets[0], ...later] = targets.filter((each) => this.matching(each, subject).length > 0);
      return this.call('list', target, signal, () => {
        const rest = this.matching(target, subject).filter((key) => targets.length > 1 || key > (cursor ?? ''));
        const keys = rest.slice(0, Math.min(limit, PAGE, target.ratePerSecond ?? PAGE));
        const erase = () => {
          const deleted = keys.filter((key) => this.keysOf(target.id).delete(key)).length;
          return { deleted, alreadyAbsent: keys.length - deleted };
        };
        return {
          size: keys.length,
          resources: [target.resource],
          next: rest.length > keys.length || later.length > 0 ? keys.at(-1) : undefined,
          nextIsIndependent: this.listsAhead,
          erase: (signal) => this.call('erase', target, signal, erase),
        };
      });
    },
    close: async () => {},
  });

  openInspector = ({ targets, subject }) => {
    const targetOf = (resource) => targets.find((target) => target.resource === resource);
    return {
      inspect: (_cursor, signal, resource) =>
        this.call('inspect', targetOf(resource), signal, () => {
          const count = this.matching(targetOf(resource), subject).length;
          return count > 0 ? { status: 'present', count } : { status: 'absent' };
        }),
      drift: (signal) => this.call('drift', targets[0], signal, () => []),
      close: async () => {},
    };
  };

  /** The real scan, over the keys of every place in the store. */
  openCoverage = ({ catalog, target, targets, subject, links, scanFor }, search) => {
    const keys = () => targets.flatMap(({ id }) => [...this.keysOf(id)].map((key) => [id, key]));
    const source = {
      store: `${target.config.kind}:${target.config.bucket ?? target.id}`,
      noun: 'key',
      notSearched: [],
      rules: async () =>
        targets.map((each) => ({
          resource: each.resource,
          tests: [{ on: each.id, template: this.prefixOf(each), match: 'prefix' }],
        })),
      page: (cursor = 0, { limit }, signal) =>
        this.call('scan', target, signal, () => ({
          items: keys()
            .slice(cursor, cursor + limit)
            .map((field) => ({ key: field[1], keys: [field] })),
          next: cursor + limit < keys().length ? cursor + limit : undefined,
        })),
      suggest: ({ template }) => ({ kind: 's3', bucket: target.config.bucket, prefix: template }),
      close: async () => {},
    };
    const context = { subject, links, tenantIds: 'text', isDeclared: (name) => isDeclared(catalog, name) };
    return scanItems(sharing(source, { scan: scanFor?.(target) }), context, search);
  };

  /** Keys have no fields. `MemoryRows` has links. */
  openLinkReader = () => ({
    collect: async () => ({ values: [] }),
    heldByOthers: async () => ({ values: [] }),
    close: async () => {},
  });
}
