import { AspectPriority, Aspects, Stack, Token } from 'aws-cdk-lib';
import type { IUserPool } from 'aws-cdk-lib/aws-cognito';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import { type Connections, type IConnectable, Port } from 'aws-cdk-lib/aws-ec2';
import type { IEventBus } from 'aws-cdk-lib/aws-events';
import type { Grant, IGrantable, IRole } from 'aws-cdk-lib/aws-iam';
import type { IDomain } from 'aws-cdk-lib/aws-opensearchservice';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import type { Policy } from '../lib/catalog/catalog.js';
import { checkCatalog } from '../lib/catalog/check.js';
import type { CatalogDocument, CatalogInput } from '../lib/catalog/document.js';
import { readCatalog } from '../lib/catalog/parse.js';
import { resolveCatalog } from '../lib/catalog/resolve.js';
import { ENV } from '../lib/core/environment.js';
import type { SettlementPolicy } from '../lib/core/settlement-policy.js';
import type { CognitoConfig } from '../lib/stores/cognito/kind.js';
import type { DynamoDbConfig } from '../lib/stores/dynamodb/kind.js';
import type { ResourceConfig } from '../lib/stores/kinds.js';
import type { OpenSearchConfig } from '../lib/stores/opensearch/kind.js';
import type { RedisConfig } from '../lib/stores/redis/kind.js';
import type { S3Config } from '../lib/stores/s3/kind.js';
import type { SqlConfig } from '../lib/stores/sql/config.js';
import { Alarms } from './internal/alarms/alarms.js';
import { addApiAlarms } from './internal/alarms/api.js';
import { addDeletionAlarms } from './internal/alarms/deletion.js';
import { addSettlementAlarms } from './internal/alarms/settlement.js';
import { Api } from './internal/api.js';
import { Coordinator } from './internal/coordinator.js';
import { Coverage } from './internal/coverage.js';
import { addDashboard } from './internal/dashboard.js';
import { GuardAccess } from './internal/guard.js';
import { allowInvoke } from './internal/invoke.js';
import { Network, type NetworkProps } from './internal/network.js';
import { alarmTopic, notifyOfJobs } from './internal/notifications.js';
import { Offboarding, type OffboardingOptions } from './internal/offboarding.js';
import { createPlatform, type Platform, type PlatformProps } from './internal/platform.js';
import { Reconciliation } from './internal/reconciliation.js';
import { type Route, routesOf } from './internal/routes.js';
import { Settlement } from './internal/settlement.js';
import { StoredCatalog } from './internal/stored-catalog.js';
import { Worker } from './internal/worker.js';
import { markNoTenantData } from './no-tenant-data.js';
import { type Cache, cacheConnections, cacheEndpoint } from './stores/cache-reference.js';
import { CatalogGrants } from './stores/catalog-grants.js';
import {
  type BucketOptions,
  type BucketsOptions,
  databaseAddress,
  environmentOf,
  type FunctionOptions,
  isInVpc,
  locate,
  type MysqlOptions,
  type NamedOptions,
  type OpenSearchOptions,
  type PostgresOptions,
  type RedisOptions,
  type StacksOptions,
  secretArns,
  type TableOptions,
  type TablesOptions,
  type UserPoolOptions,
} from './stores/store-references.js';
import { TokenMasks } from './stores/tokens.js';

export interface CloseoutProps extends PlatformProps, NetworkProps {
  /** The path of a YAML or JSON file, or the same as an object, whose names, ARNs and Regions may be CDK tokens. */
  readonly catalog: string | CatalogInput;
  /**
   * Receives every alarm, and a message for each job that stops. It must let CloudWatch alarms publish, which a
   * topic under the key `alias/aws/sns` cannot.
   * @default - a new topic
   */
  readonly alarmTopic?: ITopic;
  /**
   * How many invocations may take from each of the primary, derived, verify and coordinator queues at once: 2 to 1,000.
   * @default 10
   */
  readonly maxConcurrency?: number;
  /**
   * Starts a deletion for each of your own EventBridge events that matches.
   * @default - deletions start only through the API
   */
  readonly offboarding?: OffboardingOptions;
}

/** Closes tenants: settles what is owed, erases what the catalog names, and verifies that it is gone. */
export class Closeout extends Construct implements IConnectable {
  readonly apiUrl: string;
  /** The control table. */
  readonly table: ITable;
  /** Carries an event for each change of a job's state. */
  readonly eventBus: IEventBus;
  readonly alarmTopic: ITopic;
  /** What a resource's `roleArn` must trust. */
  readonly eraserRole: IRole;
  /** What a resource's `verifyRoleArn` must trust. */
  readonly verifierRole: IRole;
  /** The role that a store sees when it is erased: name it in the store's own policy or role mapping. */
  readonly eraserStoreRole: IRole;
  /** The role that a store sees when it is verified. */
  readonly verifierStoreRole: IRole;
  /** What `TenantGuard` reads. `grantGuard` sets it on a function; give it to a container yourself. */
  readonly guardEnvironment: Readonly<Record<string, string>>;
  /** With `offboarding`: the events that wait for a job, and those that got none. Each is sealed. */
  readonly offboardingQueues: { readonly queue: IQueue; readonly deadLetters: IQueue } | undefined;

  private readonly platform: Platform;
  private readonly api: Api;
  private readonly coordinator: Coordinator;
  private readonly eraser: Worker;
  private readonly verifier: Worker;
  private readonly alarms: Alarms;
  private readonly added = new Map<string, ResourceConfig>();
  /** The accounts of tables that can be compared with the stack's only at deploy time. */
  private readonly accounts = new Map<string, string>();
  /** The hosts of the databases that were added, which the catalog lacks where it was given another. */
  private readonly databases: (string | undefined)[] = [];
  private readonly network: Network;
  private readonly guard: GuardAccess;
  private readonly offboarding: Offboarding | undefined;
  private finalized = false;
  private policy: Policy | undefined;

  constructor(scope: Construct, id: string, props: CloseoutProps) {
    super(scope, id);
    const { maxConcurrency = 10 } = props;
    const platform = createPlatform(this, props);
    this.platform = platform;
    markNoTenantData(platform.state, "Closeout's own records, which it removes by their own retention.");
    const network = new Network(this, 'Network', props);
    this.network = network;
    this.guard = new GuardAccess(platform.state, () => this.policy);
    this.api = new Api(this, 'Api', platform);
    this.coordinator = new Coordinator(this, 'Coordinator', platform, maxConcurrency);
    this.eraser = new Worker(this, 'Eraser', platform, {
      bundle: 'eraser',
      reads: ['primary', 'derived'],
      maxConcurrency,
      network,
    });
    this.verifier = new Worker(this, 'Verifier', platform, {
      bundle: 'verifier',
      reads: ['verify'],
      maxConcurrency,
      network,
    });
    this.api.function.addEnvironment(ENV.verifierFunction, this.verifier.function.functionName);
    allowInvoke(this.api.function, this.verifier.function);

    this.alarmTopic = props.alarmTopic ?? alarmTopic(this, 'AlarmTopic');
    const variables = { CLOSEOUT_API: this.api.url };
    this.alarms = new Alarms(this, 'Alarms', { topic: this.alarmTopic, deployment: platform.deployment, variables });
    addApiAlarms(this.alarms, this.api.apiId);
    notifyOfJobs(this, platform.eventBus, this.alarmTopic);
    this.offboarding =
      props.offboarding && new Offboarding(this, 'Offboarding', platform, this.alarms, props.offboarding);

    this.offboardingQueues = this.offboarding?.queues;
    this.apiUrl = this.api.url;
    this.table = platform.state.table;
    this.eventBus = platform.eventBus;
    this.eraserRole = this.eraser.role;
    this.verifierRole = this.verifier.role;
    this.eraserStoreRole = this.eraser.storeRole;
    this.verifierStoreRole = this.verifier.storeRole;
    this.guardEnvironment = this.guard.environment;

    // The catalog is complete only when nothing more can be added to it, and an aspect runs at that moment.
    const visit = (): void => {
      if (!this.finalized) this.finalize(props.catalog);
    };
    Aspects.of(this).add({ visit }, { priority: AspectPriority.MUTATING });
  }

  /** The eraser's and the verifier's. It needs `vpc`. */
  get connections(): Connections {
    return this.network.connections;
  }

  /** Adds a resource to the catalog, and grants what erasing and verifying it needs. */
  addResource(name: string, config: ResourceConfig): void {
    if (this.finalized) throw new Error(`The resource ${name} was added after synthesis began. Add it earlier.`);
    if (this.added.has(name)) throw new Error(`A resource named ${name} has already been added. Rename one.`);
    this.added.set(name, config);
  }

  addTable(name: string, table: ITable, options: TableOptions): void {
    const config: DynamoDbConfig = { ...options, kind: 'dynamodb', table: table.tableName };
    const environment = environmentOf(table);
    const { account } = environment;
    const home = Stack.of(this);
    this.addResource(name, locate(name, config, environment, home));
    if (Token.isUnresolved(account) && account !== home.account && !config.roleArn) this.accounts.set(name, account);
  }

  /** Adds the table that each tenant has to itself, such as `orders-{tenant}`. Closing a tenant deletes its table. */
  addTables(name: string, options: TablesOptions): void {
    this.addResource(name, { ...options, kind: 'dynamodb' });
  }

  addBucket(name: string, bucket: IBucket, options: BucketOptions): void {
    const config: S3Config = { ...options, kind: 's3', bucket: bucket.bucketName };
    this.addResource(name, locate(name, config, bucket.env, Stack.of(this)));
  }

  /** Adds a bucket for each tenant, such as `files-{tenant}`, which is emptied and deleted. */
  addBuckets(name: string, options: BucketsOptions): void {
    this.addResource(name, { ...options, kind: 's3' });
  }

  /** Adds one table of an RDS instance, cluster or proxy, and opens its port. A secret's own address comes first. */
  addPostgres(name: string, database: IConnectable, options: PostgresOptions): void {
    this.addResource(name, { ...this.reach(database, Port.POSTGRES, options), kind: 'postgres' });
  }

  /** The same as `addPostgres`, for MySQL, Aurora MySQL and MariaDB. */
  addMysql(name: string, database: IConnectable, options: MysqlOptions): void {
    this.addResource(name, { ...this.reach(database, Port.MYSQL_AURORA, options), kind: 'mysql' });
  }

  private reach(database: IConnectable, usualPort: Port, options: MysqlOptions): Omit<SqlConfig, 'kind'> {
    const logins = { secret: options.secret?.secretArn, verifySecret: options.verifySecret?.secretArn };
    this.databases.push(databaseAddress(database).host);
    this.connections.allowTo(database, database.connections.defaultPort ?? usualPort, 'Closeout');
    return { ...databaseAddress(database), ...options, ...logins };
  }

  /** Signs its requests with IAM, unless it is given secrets. It opens the port of a domain that this app puts in a VPC. */
  addOpenSearch(name: string, domain: IDomain, options: OpenSearchOptions): void {
    if (isInVpc(domain)) this.connections.allowTo(domain, Port.HTTPS, 'Closeout');
    const config: OpenSearchConfig = {
      ...options,
      ...secretArns(options),
      ...(!options.secret && !options.verifySecret && { auth: 'iam', domain: domain.domainName }),
      kind: 'opensearch',
      url: `https://${domain.domainEndpoint}`,
    };
    this.addResource(name, locate(name, config, domain.env, Stack.of(this)));
  }

  /** Adds keys of an ElastiCache cache, Redis OSS or Valkey, and opens its port. */
  addRedis(name: string, cache: Cache, { clusterMode, ...options }: RedisOptions): void {
    const endpoint = cacheEndpoint(cache, clusterMode);
    this.connections.allowTo(cacheConnections(this.network, cache, endpoint), endpoint.port, 'Closeout');
    const signIn = { ...secretArns(options), ...(options.auth && endpoint.iamName) };
    const config: RedisConfig = { ...options, ...signIn, kind: 'redis', url: endpoint.url };
    this.addResource(name, locate(name, config, Stack.of(cache), Stack.of(this)));
  }

  /** Adds a tenant's users in a Cognito user pool. Call it once for each way in which they are found. */
  addUserPool(name: string, userPool: IUserPool, options: UserPoolOptions): void {
    const config: CognitoConfig = { ...options, kind: 'cognito', userPool: userPool.userPoolId };
    this.addResource(name, locate(name, config, userPool.env, Stack.of(this)));
  }

  /** Adds a tenant's secrets, by `prefix` or `name`. The certificate lists their recovery window. */
  addSecrets(name: string, options: NamedOptions): void {
    this.addResource(name, { ...options, kind: 'secrets' });
  }

  /** Adds a tenant's parameters in Parameter Store, by `prefix` or `name`. */
  addParameters(name: string, options: NamedOptions): void {
    this.addResource(name, { ...options, kind: 'parameters' });
  }

  /** Adds a tenant's log groups, by `prefix` or `name`. */
  addLogGroups(name: string, options: NamedOptions): void {
    this.addResource(name, { ...options, kind: 'log-groups' });
  }

  /** Adds the stack that each tenant has to itself, such as `tenant-{tenant}`. What it retains must be covered too. */
  addStacks(name: string, options: StacksOptions): void {
    this.addResource(name, { ...options, kind: 'stack' });
  }

  /** Adds a store that two functions of your own erase and verify. */
  addFunctions(name: string, options: FunctionOptions): void {
    const arns = { function: options.function?.functionArn, verifyFunction: options.verifyFunction?.functionArn };
    this.addResource(name, { ...options, ...arns, kind: 'lambda' });
  }

  /** Allows submitting a deletion and following that job, but not cancelling, resuming or listing. */
  grantSubmit(grantee: IGrantable): Grant {
    return this.api.grant(grantee, routesOf('submit'));
  }

  /** Allows reading jobs, certificates, tenants, statements, reconciliations, leases and the pause. */
  grantRead(grantee: IGrantable): Grant {
    return this.api.grant(grantee, routesOf('read'));
  }

  /** Allows what `grantRead` does, and reading the audit chains. */
  grantAudit(grantee: IGrantable): Grant {
    return this.api.grant(grantee, routesOf('audit'));
  }

  /** Allows what `grantRead` does, and planning, cancelling, resuming, attesting, replaying, reopening and pausing. */
  grantOperate(grantee: IGrantable): Grant {
    return this.api.grant(grantee, routesOf('operate'));
  }

  /** Allows following a job, and abandoning one that has erased something. That opens a partly erased tenant. */
  grantAbandon(grantee: IGrantable): Grant {
    return this.api.grant(grantee, routesOf('abandon'));
  }

  /** Allows placing and releasing holds. */
  grantHold(grantee: IGrantable): Grant {
    return this.api.grant(grantee, routesOf('hold'));
  }

  /** Allows reading the raw ids of a job's tenant. */
  grantReveal(grantee: IGrantable): Grant {
    return this.api.grant(grantee, routesOf('reveal'));
  }

  /** Allows booking ledger entries. */
  grantBook(grantee: IGrantable): Grant {
    return this.api.grant(grantee, routesOf('book'));
  }

  /** Allows listing payouts, which shows their tenants' raw ids, and reporting their results. */
  grantPayouts(grantee: IGrantable): Grant {
    return this.api.grant(grantee, routesOf('payouts'));
  }

  /** Allows writing off the debts that block a deletion. */
  grantWriteOff(grantee: IGrantable): Grant {
    return this.api.grant(grantee, routesOf('writeOff'));
  }

  /** Allows reading balances, statements, entries and the next payouts of every tenant, with raw ids. It moves no money. */
  grantFinance(grantee: IGrantable): Grant {
    return this.api.grant(grantee, routesOf('finance'));
  }

  /** Allows listing the payouts above `approveAbove`, with their tenants' raw ids, and approving or declining them. */
  grantApprove(grantee: IGrantable): Grant {
    return this.api.grant(grantee, routesOf('approve'));
  }

  /** Allows all that `TenantGuard` does. A function also gets `guardEnvironment`. */
  grantGuard(grantee: IGrantable): Grant {
    return this.guard.grant(grantee);
  }

  /** Allows just these routes, such as `POST /v1/ledger/entries`. */
  grantRoutes(grantee: IGrantable, ...routes: [Route, ...Route[]]): Grant {
    return this.api.grant(grantee, routes);
  }

  /** Checks the catalog, and builds all that depends on what it says. */
  private finalize(catalog: CloseoutProps['catalog']): void {
    this.finalized = true;
    const masks = new TokenMasks();
    const added = masks.mask(Object.fromEntries(this.added), ['resources']);
    const document: CatalogDocument =
      typeof catalog === 'string' ? readCatalog(catalog, added) : checkCatalog(masks.mask(catalog, []), added);

    const resolved = resolveCatalog(document);
    this.policy = resolved.policy;
    new Coverage(this, 'Coverage', resolved, masks, this.databases);

    const { eraser, verifier } = this;
    const grants = new CatalogGrants(this, 'Grants', { catalog: resolved, masks, eraser, verifier });
    const stored = new StoredCatalog(this, 'Catalog', this.platform, document, masks.deferred, this.accounts);
    // No job may name this version before the workers can reach its stores.
    stored.node.addDependency(grants);
    for (const part of [this.api, this.coordinator, eraser, verifier]) {
      part.function.addEnvironment(ENV.catalogVersion, stored.version);
    }
    this.offboarding?.useCatalog(resolved, stored.version);
    const provider = document.settlement?.provider?.function;
    if (resolved.settlement)
      this.addSettlement(resolved.settlement, stored.version, provider && masks.unmask(provider));
    addDeletionAlarms(this.alarms, this.platform.queues, resolved);
    addDashboard(this, { platform: this.platform, alarms: this.alarms, apiId: this.api.apiId, catalog: resolved });
  }

  private addSettlement(policy: SettlementPolicy, catalogVersion: string, provider: string | undefined): void {
    const settlement = new Settlement(this, 'Settlement', this.platform);
    settlement.function.addEnvironment(ENV.catalogVersion, catalogVersion);
    if (provider) settlement.allowProvider(provider);
    for (const caller of [this.api.function, this.coordinator.function]) {
      caller.addEnvironment(ENV.settlementFunction, settlement.function.functionName);
      allowInvoke(caller, settlement.function);
    }
    addSettlementAlarms(this.alarms, settlement, policy);

    const reconciliation = new Reconciliation(this, 'Reconciliation', this.platform).function;
    reconciliation.addEnvironment(ENV.catalogVersion, catalogVersion);
    this.api.function.addEnvironment(ENV.reconciliationFunction, reconciliation.functionName);
    allowInvoke(this.api.function, reconciliation);
  }
}
