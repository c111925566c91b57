import { isDeclared } from '../../catalog/declared.js';
import type { CatalogDocument } from '../../catalog/document.js';
import { closest } from '../../catalog/suggest.js';
import { Fault } from '../../core/errors.js';
import { linkIn } from '../../stores/shared/template.js';
import { type SqlConfig, templateOf } from '../../stores/sql/config.js';
import { type Column, isUnique, keyColumnOf, type Table } from '../../stores/sql/schema.js';
import type { Keys } from '../draft.js';
import type { Server } from './session.js';

export interface SqlOptions {
  readonly server: Server;
  /** With or without its schema. A catalog that has a resource for it need not be told. */
  readonly root?: string;
  readonly secret?: string;
  readonly verifySecret?: string;
}

export interface Root {
  readonly table: Table;
  readonly key: Column;
  readonly template?: string;
}

/** What a catalog says of one database already. Without a catalog, nothing. */
export class Catalogued {
  readonly resources: readonly (readonly [string, SqlConfig])[];
  private readonly options: SqlOptions;
  private readonly existing: CatalogDocument | undefined;

  constructor(options: SqlOptions, existing: CatalogDocument | undefined) {
    this.options = options;
    this.existing = existing;
    const { server, secret } = options;
    const all = Object.entries(existing?.resources ?? {}).filter(([, { kind }]) => kind === server.kind);
    this.resources = (all as [string, SqlConfig][]).filter(([, config]) => !secret || config.secret === secret);
    if (new Set(this.resources.map(([, config]) => config.secret)).size > 1) {
      throw new Fault('refused', `The catalog has several ${server.kind} databases. Say which this is with --secret.`);
    }
  }

  connection(): Keys {
    const { server, secret = `${server.kind}-eraser`, verifySecret = `${server.kind}-reader` } = this.options;
    const [, config] = this.resources[0] ?? [];
    if (!config) return { kind: server.kind, secret, verifySecret, tls: server.tls ? undefined : false };
    const { kind, tls, region, roleArn, verifyRoleArn } = config;
    return { kind, secret: config.secret, verifySecret: config.verifySecret, tls, region, roleArn, verifyRoleArn };
  }

  matchOf(table: Table, column?: string): string {
    return `${this.options.server.kind}:${table.name}${column ? `.${column}` : ''}`;
  }

  /** By `noTenantData`, or by `policy.ignoreDrift`, which is the answer for a materialised view. */
  isAnswered(match: string): boolean {
    const { noTenantData = [], policy } = this.existing ?? {};
    const ignored = policy?.ignoreDrift.filter(({ until }) => Date.parse(until) > Date.now()) ?? [];
    return isDeclared({ noTenantData: [...noTenantData, ...ignored] }, match);
  }

  /** Those of the table, or of its partitions. */
  of({ family }: Table): (readonly [string, SqlConfig])[] {
    return this.resources.filter(([, config]) => family.some(({ name }) => name === config.table));
  }

  /** The resource that says whose the table's rows are. One with `where` finds only some of them. */
  ownerOf(table: Table): string | undefined {
    const owners = this.of(table).filter(([, { set, member, table: name }]) => !set && !member && name === table.name);
    return (owners.find(([, { where }]) => !where) ?? owners[0])?.[0];
  }

  root(tables: readonly Table[]): Root {
    const { root: name } = this.options;
    const named = name === undefined ? tables : tablesCalled(name, tables);
    const known = named.flatMap((table) =>
      this.of(table).flatMap(([, config]) => {
        const key = table.columns.find((column) => column.name === config.column && isUnique(table, column.name));
        const isDirect = !config.set && !config.member && !linkIn(templateOf(config));
        return key && isDirect ? { table, key, template: config.value } : [];
      }),
    );
    const [table] = named;
    const found = known.find(({ key }) => !/.id$/i.test(key.name)) ?? known[0];
    if (found) return found;
    if (name === undefined || !table) throw new Fault('refused', 'Name the table of tenants with --root TABLE.');
    const key = keyColumnOf(table) ?? table.columns.find((column) => isUnique(table, column.name));
    if (key?.idType) return { table, key };
    throw new Fault('refused', `${table.name} needs a key of one text, uuid or integer column to be --root.`);
  }
}

function tablesCalled(name: string, tables: readonly Table[]): Table[] {
  const named = tables.filter((table) => table.name === name || table.bareName === name);
  if (named.length === 1) return named;
  if (named.length > 1) {
    throw new Fault('refused', `--root fits ${named.map((table) => table.name).join(' and ')}. Give its schema too.`);
  }
  const guess = closest(
    name,
    tables.map(({ bareName }) => bareName),
  );
  const fix = guess ? `Did you mean ${guess}?` : 'Give the table that has one row for each tenant.';
  throw new Fault('refused', `--root names no table that this login can see. ${fix}`);
}
