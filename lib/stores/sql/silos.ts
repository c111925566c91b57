import { withStoreNames } from '../../core/store-names.js';
import { conflictFinder } from '../shared/ownership.js';
import { anyTenantPattern, render } from '../shared/template.js';
import { type Inspection, Unverifiable } from '../store.js';
import { type SqlConfig, sameDatabase } from './config.js';
import type { Dialect } from './dialect.js';
import type { Container } from './offers.js';
import type { Schema } from './schema.js';
import type { Query } from './sql.js';
import type { Sweep } from './sweep.js';
import type { Context } from './ways.js';

// A silo is a schema that holds one tenant's data, and is dropped whole. Its items are its tables, and itself.

export interface Silo {
  readonly name: string;
  readonly config: SqlConfig & { readonly schema: string };
}

export function silosIn({ peers, config }: Context): Silo[] {
  return Object.entries(peers).flatMap(([name, peer]) =>
    peer.schema !== undefined && sameDatabase(peer, config) ? { name, config: { ...peer, schema: peer.schema } } : [],
  );
}

/** Why it is never a tenant's. */
function reservedFor(dialect: Dialect, context: Context, { name, tables, isSystem }: Container): string | undefined {
  if (isSystem) return `belongs to ${dialect.title} or to an extension`;
  // Another secret may lead to the same server.
  const [resource] = Object.entries(context.peers).find(([, { table }]) => table?.startsWith(`${name}.`)) ?? [];
  if (resource) return `holds the table of ${resource}`;
  const isDeclared = ['', ...tables].some((table) => context.isDeclared(`${dialect.kind}:${name}.${table}`));
  return isDeclared ? 'holds what noTenantData declares' : undefined;
}

/** The database's structure. Of a tenant's schema, it has only the tables that refer to others outside it. */
export async function readStructure(dialect: Dialect, query: Query, context: Context): Promise<Structure> {
  const patterns = silosIn(context).map((silo) => {
    return { silo, pattern: new RegExp(`${anyTenantPattern(silo.config.schema, context.tenantIds).source}$`) };
  });
  const silos = new Map<string, Silo>();
  for (const container of (patterns.length > 0 && (await dialect.silos?.list(query))) || []) {
    const { silo } = patterns.find(({ pattern }) => pattern.test(container.name)) ?? {};
    if (silo && !reservedFor(dialect, context, container)) silos.set(container.name, silo);
  }
  return { ...(await dialect.readSchema(query, context, [...silos.keys()])), silos };
}

export interface Structure extends Schema {
  /** By name, the schemas that are some tenant's. */
  readonly silos: ReadonlyMap<string, Silo>;
}

/** The tenant's schema, if it has one. Throws unless it may be dropped. */
async function droppable(dialect: Dialect, query: Query, context: Context, silo: Silo): Promise<Container | undefined> {
  const { silos, title } = dialect;
  const template = silo.config.schema;
  const refusal = (why: string): Unverifiable => new Unverifiable(why, silo.name);
  if (!silos) throw refusal(`${title} has no schema for each tenant.`);
  const name = render(template, context.subject);
  const stored = silos.truncated?.(name) ?? name;
  const [container] = await silos.list(query, stored);
  if (!container) return undefined;
  if (stored !== name) {
    throw refusal(
      `For this tenant, ${template} is longer than ${title} allows, and there is a schema with the name that it is cut to. That may be another tenant's too. If it is only this one's, drop it yourself, then resume.`,
    );
  }
  const shapes = silosIn(context).map(({ config }) => ({ template: config.schema, match: 'exact' }) as const);
  const rival = conflictFinder(shapes, context)(name);
  const reserved = rival ? `${rival} gives to a different tenant` : reservedFor(dialect, context, container);
  if (reserved) {
    throw refusal(
      `For this tenant, ${template} names a schema that ${reserved}, so it is never dropped. If the tenant has no schema of its own, attest that.`,
    );
  }
  const obstacle = (await silos.dependants(query, name)) ?? (await silos.keptElsewhere(query, name));
  if (obstacle) throw refusal(withStoreNames(obstacle));
  return container;
}

export async function inspectSilo(dialect: Dialect, query: Query, context: Context, silo: Silo): Promise<Inspection> {
  const container = await droppable(dialect, query, context, silo);
  return container ? { status: 'present', count: container.tables.length + 1 } : { status: 'absent' };
}

export function siloSweep(dialect: Dialect, context: Context, silo: Silo): Sweep {
  return async (database, _at, limit, signal) => {
    const { silos } = dialect;
    const container = await database.read(signal, (query) => droppable(dialect, query, context, silo));
    if (!container || !silos) return { size: 0, erase: async () => 0 };
    const { nextTables } = silos;
    if (!nextTables) {
      const drop = async (query: Query): Promise<number> =>
        (await droppable(dialect, query, context, silo)) ? silos.drop(query, container.name, []) : 0;
      return { size: container.tables.length + 1, erase: (signal) => database.writeAtOnce(signal, drop) };
    }
    const tables = await database.read(signal, (query) => nextTables(query, container.name, limit));
    return {
      size: Math.max(1, tables.length),
      next: tables.length > 0 ? {} : undefined,
      erase: (signal) =>
        database.write(signal, async (query) => {
          const dropped = await silos.drop(query, container.name, tables);
          // Another connection still sees all that the drop took with it, however new, and none of that can change
          // while this one holds its locks. So nothing can come between this check and the commit.
          const obstacle = await database.read(signal, (other) => silos.dependants(other, container.name));
          if (obstacle) throw new Unverifiable(withStoreNames(obstacle));
          return dropped;
        }),
    };
  };
}
