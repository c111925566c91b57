import { regExpLiteral } from '../shared/template.js';

/** The fields of resources and exceptions that say which database, cache, domain, user pool or secret is meant. */
const ADDRESS_FIELDS =
  'host url domain replicationGroup serverlessCache userPool secret verifySecret instance cluster'.split(' ');

type Pattern = (name: string) => string;

const DATABASE: Pattern = (name) => `^${name}($|\\.[\\w-]+\\.[\\w-]+\\.rds\\.)`;
const CACHE: Pattern = (name) =>
  `^${name}$|//(master\\.|clustercfg\\.)?${name}(-\\w+\\.serverless)?\\..*\\.cache\\.amazonaws\\.`;
const DOMAIN: Pattern = (name) => `^${name}$|//(search|vpc)-${name}-\\w+\\.`;

/** By CloudFormation's type: what matches the addresses of the one with a name, which is given as a pattern. */
const PATTERNS: Readonly<Record<string, Pattern>> = {
  'AWS::SecretsManager::Secret': (name) => `^${name}$|:secret:${name}(-\\w{6})?$`,
  'AWS::Cognito::UserPool': (name) => `^${name}$`,
  'AWS::RDS::DBInstance': DATABASE,
  'AWS::RDS::DBCluster': DATABASE,
  'AWS::ElastiCache::CacheCluster': CACHE,
  'AWS::ElastiCache::ReplicationGroup': CACHE,
  'AWS::ElastiCache::ServerlessCache': CACHE,
  'AWS::OpenSearchService::Domain': DOMAIN,
  'AWS::Elasticsearch::Domain': DOMAIN,
};

export function addressesIn(configs: readonly object[]): string[] {
  return configs
    .flatMap(Object.entries)
    .flatMap(([field, text]) => (ADDRESS_FIELDS.includes(field) ? String(text) : []));
}

/** Whether one of the addresses leads to the AWS resource of this type and physical name. */
export function leadTo(addresses: readonly string[], type: string, name: string): boolean {
  const source = PATTERNS[type]?.(regExpLiteral(name));
  return source !== undefined && addresses.some((text) => new RegExp(source, 'i').test(text));
}
