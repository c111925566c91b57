/** What the coverage check knows of one type of CloudFormation resource. Properties are named as the CDK names them. */
export interface StoreType {
  /** How to add one to the catalog. */
  readonly method: string;
  /** The property that holds its physical name. */
  readonly nameProperty?: string;
  /** The catalog names tables and buckets as such, and any other store by a way to connect to it. */
  readonly original?: 'table' | 'bucket';
  /** With any of these it holds only another store's data, and goes with that store. */
  readonly partOf?: readonly string[];
}

const TABLE: StoreType = { method: 'addTable', nameProperty: 'tableName', original: 'table' };
const DATABASE: StoreType = { method: 'addPostgres or addMysql' };
const CACHE: StoreType = { method: 'addRedis' };
const DOMAIN: StoreType = { method: 'addOpenSearch', nameProperty: 'domainName' };

export const STORE_TYPES: Readonly<Record<string, StoreType>> = {
  'AWS::DynamoDB::Table': TABLE,
  'AWS::DynamoDB::GlobalTable': TABLE,
  'AWS::S3::Bucket': { method: 'addBucket', nameProperty: 'bucketName', original: 'bucket' },
  'AWS::Cognito::UserPool': { method: 'addUserPool' },
  'AWS::RDS::DBInstance': {
    ...DATABASE,
    nameProperty: 'dbInstanceIdentifier',
    partOf: ['dbClusterIdentifier', 'sourceDbInstanceIdentifier', 'sourceDbClusterIdentifier'],
  },
  'AWS::RDS::DBCluster': { ...DATABASE, nameProperty: 'dbClusterIdentifier', partOf: ['replicationSourceIdentifier'] },
  'AWS::ElastiCache::CacheCluster': { ...CACHE, nameProperty: 'clusterName' },
  'AWS::ElastiCache::ReplicationGroup': { ...CACHE, nameProperty: 'replicationGroupId' },
  'AWS::ElastiCache::ServerlessCache': { ...CACHE, nameProperty: 'serverlessCacheName' },
  'AWS::OpenSearchService::Domain': DOMAIN,
  'AWS::Elasticsearch::Domain': DOMAIN,
};
