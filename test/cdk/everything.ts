import { policy, resources, settlement } from './synth.js';

const logins = { secret: 'eraser', verifySecret: 'reader' };
const approval = { retention: '35d', approvedBy: 'legal', inaccessibleBecause: 'The product cannot restore it.' };
const roles = { roleArn: 'arn:aws:iam::111122223333:role/Erase', verifyRoleArn: 'arn:aws:iam::111122223333:role/Read' };

/** A catalog with every kind of store and of exception. */
export const EVERYTHING = {
  policy,
  resources: {
    ...resources,
    shared: { kind: 's3', bucket: 'shared', prefix: '{tenant}/', ...roles },
    projects: { kind: 'postgres', ...logins, table: 'public.projects', column: 'tenant_id' },
    sessions: { kind: 'redis', ...logins, url: 'rediss://cache.invalid', prefix: 's:{tenant}:' },
    search: {
      kind: 'opensearch',
      url: 'https://search.invalid',
      auth: 'iam',
      domain: 'docs',
      index: 'd-*',
      field: 't',
    },
    people: { kind: 'cognito', userPool: 'us-east-1_AbC123xyz', group: '{tenant}' },
    invoices: {
      kind: 'mysql',
      secret: 'shop-eraser',
      verifySecret: 'shop-reader',
      table: 'shop.invoices',
      column: 'tenant_id',
    },
    shards: { kind: 'dynamodb', table: 'pooled', partitionKey: '{tenant}-{0..9}' },
    events: { kind: 's3', bucket: 'lake', prefix: 'events/dt=*/tenant={tenant}/' },
    avatars: { kind: 's3', bucket: 'avatars', prefix: 'users/{people.sub}/' },
    tables: { kind: 'dynamodb', table: 'orders-{tenant}' },
    buckets: { kind: 's3', bucket: 'files-{tenant}' },
    silo: { kind: 'stack', name: 'tenant-{tenant}', serviceRoleArn: 'arn:aws:iam::111122223333:role/Deploy' },
    keys: { kind: 'secrets', prefix: 'tenants/{tenant}/' },
    settings: { kind: 'parameters', prefix: '/tenants/{tenant}/' },
    logs: { kind: 'log-groups', name: '/tenants/{tenant}' },
    crm: { kind: 'lambda', function: 'erase-crm', verifyFunction: 'read-crm' },
  },
  exceptions: {
    pitr: { kind: 'dynamodb-backups', covers: ['profile'], ...approval },
    vault: { kind: 'aws-backup', covers: ['uploads'], copies: [{ region: 'eu-west-1' }], ...approval },
    snapshots: { kind: 'rds-snapshots', covers: ['projects'], instance: 'app-db', ...approval },
    locks: { kind: 'object-lock', covers: ['uploads'], ...approval },
    feed: { kind: 'dynamodb-streams', covers: ['profile'], ...approval },
    tapes: { kind: 'declared', covers: ['crm'], ...approval },
  },
  settlement: { ...settlement, minimumPayout: { USD: 1000 }, provider: { function: 'pay', keyLifetime: '1d' } },
};
