import { durationMs } from '../../core/duration.js';
import type { CommonConfig, FieldValues } from '../kind.js';
import type { DatabaseAddress } from './address.js';

/** One way to find a tenant's rows. It has exactly one of `column` and `through`. */
export interface SqlWay {
  readonly column?: string;
  /** What `column` equals. By default `{tenant}`. */
  readonly value?: string;
  /** Instead of `value`: what is taken out of the array in `column`. The row stays. Not in `anyOf`. */
  readonly member?: string;
  /** The resource whose rows this table's rows refer to. */
  readonly through?: string;
  /** The constraint that `through` follows, where there are several. */
  readonly foreignKey?: string;
  /** Columns that must also have these values. */
  readonly where?: FieldValues;
}

/** It is one way itself, or lists several in `anyOf`. */
export interface SqlConfig<Name extends string = string> extends CommonConfig, SqlWay, DatabaseAddress {
  readonly kind: Name;
  readonly secret: string;
  readonly verifySecret: string;
  /** `schema.table` or `database.table`, exactly as the database spells it, without quotes. */
  readonly table?: string;
  /** Instead of `table`: the name of each tenant's own schema, which is dropped whole. */
  readonly schema?: string;
  readonly generationField?: string;
  readonly anyOf?: readonly Omit<SqlWay, 'member'>[];
  /** Overwrites these columns, and keeps the row. */
  readonly set?: FieldValues;
  /** Delete triggers that may run. */
  readonly allowTriggers?: readonly string[];
  readonly tls?: boolean;
}

export type Peers = Readonly<Record<string, SqlConfig>>;

/** In the order that numbers them. The resource's own `where` applies to each. */
export function waysOf(config: SqlConfig): readonly SqlWay[] {
  return config.anyOf?.map((way) => ({ ...way, where: { ...config.where, ...way.where } })) ?? [config];
}

export function templateOf({ member, value = '{tenant}' }: SqlWay): string {
  return member ?? value;
}

/** Nothing else in a catalog says which database a table is in. */
export function sameDatabase(a: SqlConfig, b: SqlConfig): boolean {
  return a.secret === b.secret && a.region === b.region && a.roleArn === b.roleArn;
}

export function outlives(a: SqlConfig, b: SqlConfig): boolean {
  return durationMs(a.retain?.for ?? '0s') > durationMs(b.retain?.for ?? '0s');
}
