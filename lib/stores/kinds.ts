import { Fault } from '../core/errors.js';
import { type CognitoConfig, cognitoKind } from './cognito/kind.js';
import { type DynamoDbConfig, dynamoDbKind } from './dynamodb/kind.js';
import type { CommonConfig, Kind, Way } from './kind.js';
import { type LambdaConfig, lambdaKind } from './lambda/kind.js';
import { type MysqlConfig, mysqlKind } from './mysql/kind.js';
import { type NamedConfig, namedKind } from './named/kind.js';
import { type OpenSearchConfig, openSearchKind } from './opensearch/kind.js';
import { type PostgresConfig, postgresKind } from './postgres/kind.js';
import { type RedisConfig, redisKind } from './redis/kind.js';
import { type S3Config, s3Kind } from './s3/kind.js';

export const KINDS = {
  dynamodb: dynamoDbKind,
  postgres: postgresKind,
  mysql: mysqlKind,
  opensearch: openSearchKind,
  s3: s3Kind,
  redis: redisKind,
  cognito: cognitoKind,
  secrets: namedKind('secrets'),
  parameters: namedKind('parameters'),
  'log-groups': namedKind('log-groups'),
  stack: namedKind('stack'),
  lambda: lambdaKind,
} as const;

export type KindName = keyof typeof KINDS;

// Spelt out, because deriving it from `KINDS` would put zod's types into the package's declarations.
export type ResourceConfig =
  | DynamoDbConfig
  | PostgresConfig
  | MysqlConfig
  | OpenSearchConfig
  | S3Config
  | RedisConfig
  | CognitoConfig
  | NamedConfig
  | LambdaConfig;

/** A stored catalog may come from a release that had other kinds. */
export function kindNameOf({ kind }: CommonConfig): KindName {
  if (!Object.hasOwn(KINDS, kind)) throw new Fault('refused', `This release has no kind of store named ${kind}.`);
  return kind as KindName;
}

export function kindOf(config: CommonConfig): Kind<CommonConfig> {
  return KINDS[kindNameOf(config)];
}

export function waysInto(config: CommonConfig): Way[] {
  const kind = kindOf(config);
  return kind.ways?.(config) ?? kind.locators(config);
}

/** With `set` or `member` its items stay, and it says nothing of whose they are. */
export function keepsItems(config: CommonConfig): boolean {
  const kind = kindOf(config);
  return kind.overwrites?.(config) !== undefined || Boolean(kind.removesMember?.(config));
}
