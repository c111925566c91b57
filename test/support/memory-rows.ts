import { linkIn, render } from '../../lib/stores/shared/template.js';
import { waysOf } from '../../lib/stores/sql/config.js';

/** A resource for `MemoryRows`, whose table has its name unless `fields` says otherwise. */
export function table(name, fields, database = 'db') {
  return { kind: 'postgres', secret: database, verifySecret: `${database}-reader`, table: `public.${name}`, ...fields };
}

const nameOf = (config) => config.table.slice('public.'.length);

/** The store ports over lists of rows in memory, for resources that are located by `column`, with or without a link. */
export class MemoryRows {
  /** By resource, the resources that refer to it. */
  foreignKeys = {};
  /** Every call, as `operation resource`. */
  calls = [];
  /** Runs before each call. It may throw or wait. */
  before = async (_operation, _resource) => undefined;
  seeBackups = async () => [];

  /** `tables` has a list of rows for each name. */
  constructor(tables) {
    this.tables = structuredClone(tables);
  }

  async call(operation, resource) {
    this.calls.push(`${operation} ${resource}`);
    await this.before(operation, resource);
  }

  async byWay({ catalog, subject }, resource, way, values) {
    const config = catalog.resources[resource];
    const { column, value = '{tenant}' } = waysOf(config)[way];
    const rows = this.tables[nameOf(config)];
    if (!linkIn(value)) return rows.filter((row) => row[column] === render(value, subject));
    const held = await values().has(rows.flatMap((row) => row[column] ?? []));
    return rows.filter((row) => held.has(row[column]));
  }

  async owned(request, resource) {
    const config = request.catalog.resources[resource];
    const rows = [];
    for (const way of waysOf(config).keys()) {
      rows.push(...(await this.byWay(request, resource, way, () => request.links.own(resource, way))));
    }
    const isOverwritten = (row) => config.set && Object.entries(config.set).every(([name, to]) => row[name] === to);
    return [...new Set(rows)].filter((row) => !isOverwritten(row));
  }

  openEraser = (request) => ({
    list: async (page = 0, limit) => {
      const isParent = ({ resource }) => Number(resource in this.foreignKeys);
      for (const { resource, config, ratePerSecond } of request.targets.toSorted((a, b) => isParent(a) - isParent(b))) {
        await this.call('list', resource);
        const rows = (await this.owned(request, resource)).slice(0, Math.min(limit, ratePerSecond));
        const erase = async () => {
          await this.call('erase', resource);
          if (config.set) for (const row of rows) Object.assign(row, config.set);
          else this.tables[nameOf(config)] = this.tables[nameOf(config)].filter((row) => !rows.includes(row));
          return { deleted: rows.length, alreadyAbsent: 0 };
        };
        if (rows.length > 0) return { size: rows.length, resources: [resource], next: page + 1, erase };
      }
      return { size: 0 };
    },
    close: async () => {},
  });

  openInspector = (request) => ({
    describe: async (_signal, resource) => ({ referencedBy: this.foreignKeys[resource] ?? [] }),
    inspect: async (_cursor, _signal, resource) => {
      await this.call('inspect', resource);
      const count = (await this.owned(request, resource)).length;
      return count > 0 ? { status: 'present', count } : { status: 'absent' };
    },
    drift: async () => [],
    close: async () => {},
  });

  openCoverage = () => ({
    page: async () => ({ reads: 0, report: { findings: [], items: 0, hasStructure: true, own: {}, notSearched: [] } }),
    close: async () => {},
  });

  openLinkReader = (request) => ({
    collect: async ({ resource, field, way, input }) => {
      await this.call('collect', resource);
      const { column } = waysOf(request.catalog.resources[resource])[way];
      const rows = await this.byWay(request, resource, way, () => input);
      return { values: rows.map((row) => ({ value: row[field], via: input && row[column] })) };
    },
    heldByOthers: async ({ resource, field }) => {
      await this.call('heldByOthers', resource);
      const own = new Set(await this.owned(request, resource));
      const rows = this.tables[nameOf(request.catalog.resources[resource])];
      return { values: rows.filter((row) => !own.has(row)).flatMap((row) => row[field] ?? []) };
    },
    close: async () => {},
  });
}
