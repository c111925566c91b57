import { Arn, ArnFormat, Resource, type ResourceEnvironment, type Stack, Token } from 'aws-cdk-lib';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import type { IConnectable } from 'aws-cdk-lib/aws-ec2';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { CfnDomain, Domain, IDomain } from 'aws-cdk-lib/aws-opensearchservice';
import { CfnDBCluster, CfnDBInstance, CfnDBProxy } from 'aws-cdk-lib/aws-rds';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import { Construct } from 'constructs';
import type { CognitoConfig } from '../../lib/stores/cognito/kind.js';
import type { DynamoDbConfig } from '../../lib/stores/dynamodb/kind.js';
import type { CommonConfig } from '../../lib/stores/kind.js';
import type { LambdaConfig } from '../../lib/stores/lambda/kind.js';
import type { MysqlConfig } from '../../lib/stores/mysql/kind.js';
import type { NamedConfig } from '../../lib/stores/named/kind.js';
import type { OpenSearchConfig } from '../../lib/stores/opensearch/kind.js';
import type { PostgresConfig } from '../../lib/stores/postgres/kind.js';
import type { RedisConfig } from '../../lib/stores/redis/kind.js';
import type { S3Config } from '../../lib/stores/s3/kind.js';
import type { DatabaseAddress } from '../../lib/stores/sql/address.js';

interface Logins {
  /** The eraser's. */
  readonly secret: ISecret;
  /** The verifier's, for a user who can only read. */
  readonly verifySecret: ISecret;
}

interface Functions {
  readonly function: IFunction;
  readonly verifyFunction: IFunction;
}

type Options<Config, Given extends string> = Omit<Config, 'kind' | keyof Logins | Given>;

export type TableOptions = Options<DynamoDbConfig, 'table'>;
export type TablesOptions = Pick<DynamoDbConfig, 'table' | 'replicas' | Exclude<keyof CommonConfig, 'kind'>>;
export type BucketOptions = Options<S3Config, 'bucket'>;
export type NamedOptions = Options<NamedConfig, 'serviceRoleArn'>;

export type StacksOptions = Options<NamedConfig, 'name' | 'prefix'> & { readonly name: string };

export type UserPoolOptions = Options<CognitoConfig, 'userPool'>;
export type BucketsOptions = Options<S3Config, 'prefix' | 'key'>;
export type PostgresOptions = Options<PostgresConfig, never> & Logins;
export type MysqlOptions = Options<MysqlConfig, never> & Logins;
export type OpenSearchOptions = Options<OpenSearchConfig, 'url' | 'domain' | 'auth'> & Partial<Logins>;
export type RedisOptions = Options<RedisConfig, 'url' | 'replicationGroup' | 'serverlessCache'> &
  Partial<Logins> & {
    /**
     * Whether a replication group is in cluster mode, which decides its endpoint.
     * @default - read from the group, and required where the group does not show it
     */
    readonly clusterMode?: 'enabled' | 'disabled';
  };
export type FunctionOptions = Options<LambdaConfig, keyof Functions> & Functions;

export function secretArns({ secret, verifySecret }: Partial<Logins>): Record<keyof Logins, string | undefined> {
  return { secret: secret?.secretArn, verifySecret: verifySecret?.secretArn };
}

/** Empty for an imported database. A proxy listens on the default port, and has no database name. */
export function databaseAddress(database: IConnectable): DatabaseAddress {
  const resource = Construct.isConstruct(database) ? database.node.defaultChild : undefined;
  if (CfnDBInstance.isCfnDBInstance(resource)) {
    return { host: resource.attrEndpointAddress, port: resource.attrEndpointPort, dbname: resource.dbName };
  }
  if (CfnDBCluster.isCfnDBCluster(resource)) {
    return { host: resource.attrEndpointAddress, port: resource.attrEndpointPort, dbname: resource.databaseName };
  }
  return CfnDBProxy.isCfnDBProxy(resource) ? { host: resource.attrEndpoint } : {};
}

/** An imported domain does not say. */
export function isInVpc(domain: IDomain): domain is Domain {
  return (domain.node.defaultChild as CfnDomain | undefined)?.vpcOptions !== undefined;
}

/** An imported table reports the environment of the stack that imports it. Only its ARN says where it is. */
export function environmentOf(table: ITable): ResourceEnvironment {
  if (Resource.isOwnedResource(table)) return table.env;
  return { ...table.env, ...Arn.split(table.tableArn, ArnFormat.SLASH_RESOURCE_NAME) };
}

/** A store is found by its bare name, so one that is elsewhere must not be mistaken for a namesake at home. */
export function locate<Config extends CommonConfig>(
  name: string,
  config: Config,
  { account, region }: ResourceEnvironment,
  home: Stack,
): Config {
  if (account !== home.account && !Token.isUnresolved(account) && !config.roleArn) {
    throw new Error(
      `The resource ${name} is in account ${account}. If that is this stack's account, say so in the stack's env; ` +
        'otherwise give it a roleArn and a verifyRoleArn in that account.',
    );
  }
  return config.region || region === home.region ? config : { ...config, region };
}
