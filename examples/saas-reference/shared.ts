import { CfnOutput, Stack } from 'aws-cdk-lib';
import { StringAttribute, UserPool } from 'aws-cdk-lib/aws-cognito';
import { AttributeType, BillingMode, Table } from 'aws-cdk-lib/aws-dynamodb';
import { EventBus } from 'aws-cdk-lib/aws-events';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Closeout, type PolicyInput } from 'cdk-closeout';
import type { Construct } from 'constructs';

const ROLES = ['TenantAdmin', 'TenantUser'];

/** What all tenants share, and the one catalog that closes any of them. */
export class SharedStack extends Stack {
  constructor(scope: Construct, id: string, policy: PolicyInput) {
    super(scope, id);
    const products = this.shardedTable('Products', 'productId');
    const orders = this.shardedTable('Orders', 'orderId');
    const lake = new Bucket(this, 'Lake');
    const userFiles = new Bucket(this, 'UserFiles', { versioned: true });
    const pool = new UserPool(this, 'Users', { customAttributes: { tenantId: new StringAttribute() } });
    const client = pool.addClient('Web', { authFlows: { userPassword: true }, disableOAuth: true });
    for (const groupName of ROLES) pool.addGroup(groupName, { groupName });
    // With SBT, use its event manager's bus.
    const eventBus = new EventBus(this, 'ControlPlane');

    const closeout = new Closeout(this, 'Closeout', {
      catalog: {
        policy,
        noTenantData: ROLES.map((role) => ({ match: `cognito:${pool.userPoolId}:${role}`, reason: 'A role.' })),
      },
      offboarding: {
        eventBus,
        eventPattern: { source: ['sbt.control.plane'], detailType: ['sbt_aws_offboardingRequest'] },
        tenantIdPath: '$.detail.tenantId',
      },
    });

    closeout.addTable('products', products, { partitionKey: '{tenant}-{0..9}' });
    closeout.addTable('orders', orders, { partitionKey: '{tenant}-{0..9}' });
    closeout.addBucket('events', lake, { prefix: 'events/dt=*/tenant={tenant}/' });

    // Sign-up sets the attribute, and then adds the user to the group, so a user may have only one of them.
    closeout.addUserPool('members', pool, { group: '{tenant}' });
    closeout.addUserPool('sign-ups', pool, { attribute: 'custom:tenantId' });
    closeout.addBucket('member-files', userFiles, { prefix: 'users/{members.sub}/' });
    closeout.addBucket('sign-up-files', userFiles, { prefix: 'users/{sign-ups.sub}/' });

    // A pooled tenant has no silo, and at times no tenant has one.
    closeout.addTables('silo-orders', { table: 'orders-{tenant}', mayBeEmpty: true });
    closeout.addBuckets('silo-files', { bucket: `files-${this.account}-{tenant}`, mayBeEmpty: true });
    closeout.addStacks('silo', { name: 'tenant-{tenant}', after: ['silo-orders', 'silo-files'] });
    closeout.addSecrets('secrets', { prefix: 'tenants/{tenant}/' });
    closeout.addParameters('settings', { prefix: '/tenants/{tenant}/' });
    closeout.addLogGroups('logs', { prefix: '/tenants/{tenant}/', after: ['silo'] });

    const outputs = {
      ApiUrl: closeout.apiUrl,
      AlarmTopicArn: closeout.alarmTopic.topicArn,
      EventBusName: eventBus.eventBusName,
      ProductsTable: products.tableName,
      OrdersTable: orders.tableName,
      LakeBucket: lake.bucketName,
      UserFilesBucket: userFiles.bucketName,
      UserPoolId: pool.userPoolId,
      ClientId: client.userPoolClientId,
    };
    for (const [name, value] of Object.entries(outputs)) new CfnOutput(this, name, { value });
  }

  private shardedTable(id: string, sortKey: string): Table {
    return new Table(this, id, {
      partitionKey: { name: 'shardId', type: AttributeType.STRING },
      sortKey: { name: sortKey, type: AttributeType.STRING },
      billingMode: BillingMode.PAY_PER_REQUEST,
    });
  }
}
