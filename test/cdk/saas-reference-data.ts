// Writes and reads the stores of examples/saas-reference with the SDK alone, so that Closeout's word counts for nothing.
import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { CloudWatchLogs } from '@aws-sdk/client-cloudwatch-logs';
import { CognitoIdentityProvider } from '@aws-sdk/client-cognito-identity-provider';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { Lambda } from '@aws-sdk/client-lambda';
import { S3 } from '@aws-sdk/client-s3';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { SSM } from '@aws-sdk/client-ssm';

const PASSWORD = 'Correct-horse-1';

export class ReferenceData {
  constructor(aws, outputs) {
    this.outputs = outputs;
    this.pool = { UserPoolId: outputs.UserPoolId };
    this.cloudFormation = new CloudFormation(aws);
    this.cognito = new CognitoIdentityProvider(aws);
    this.dynamodb = new DynamoDB(aws);
    this.lambda = new Lambda(aws);
    this.logs = new CloudWatchLogs(aws);
    this.s3 = new S3(aws);
    this.secrets = new SecretsManager(aws);
    this.ssm = new SSM(aws);
  }

  /** What every tenant has, whatever its tier. */
  async addTenant(id) {
    const { ProductsTable, OrdersTable, LakeBucket } = this.outputs;
    for (let shard = 0; shard < 10; shard++) {
      const item = { shardId: { S: `${id}-${shard}` }, tenantId: { S: id } };
      await this.dynamodb.putItem({ TableName: ProductsTable, Item: { ...item, productId: { S: `p${shard}` } } });
      await this.dynamodb.putItem({ TableName: OrdersTable, Item: { ...item, orderId: { S: `o${shard}` } } });
    }
    for (const day of ['2026-03-01', '2026-03-02']) {
      await this.s3.putObject({ Bucket: LakeBucket, Key: `events/dt=${day}/tenant=${id}/part-0.json`, Body: '{}' });
    }
    await this.cognito.createGroup({ ...this.pool, GroupName: id });
    await this.secrets.createSecret({ Name: `tenants/${id}/webhook`, SecretString: 'secret' });
    await this.ssm.putParameter({ Name: `/tenants/${id}/theme`, Type: 'String', Value: 'dark' });
    await this.logs.createLogGroup({ logGroupName: `/tenants/${id}/audit` });
  }

  async fillSilo(id) {
    await this.dynamodb.putItem({ TableName: `orders-${id}`, Item: { orderId: { S: 'o1' } } });
    await this.putTwoVersions(`files-000000000000-${id}`, 'contract.pdf');
  }

  /** Returns the user's sub. */
  async addUser(Username, tenantId, groups) {
    const user = { ...this.pool, Username };
    const UserAttributes = [{ Name: 'custom:tenantId', Value: tenantId }];
    const { User } = await this.cognito.adminCreateUser({ ...user, UserAttributes, MessageAction: 'SUPPRESS' });
    await this.cognito.adminSetUserPassword({ ...user, Password: PASSWORD, Permanent: true });
    for (const GroupName of groups) await this.cognito.adminAddUserToGroup({ ...user, GroupName });
    const sub = User.Attributes.find(({ Name }) => Name === 'sub').Value;
    await this.putTwoVersions(this.outputs.UserFilesBucket, `users/${sub}/avatar.png`);
    return sub;
  }

  async putTwoVersions(Bucket, Key) {
    for (const Body of ['old', 'new']) await this.s3.putObject({ Bucket, Key, Body });
  }

  /** Returns `signed in`, or why not. */
  signIn(USERNAME) {
    const request = { ClientId: this.outputs.ClientId, AuthParameters: { USERNAME, PASSWORD } };
    return this.cognito.initiateAuth({ ...request, AuthFlow: 'USER_PASSWORD_AUTH' }).then(
      ({ AuthenticationResult }) => AuthenticationResult && 'signed in',
      ({ message }) => message,
    );
  }

  /** One line for each thing in the account, less the contents of Closeout's table and of the CDK's bucket. */
  async everything() {
    const lines = [];
    const add = (...words) => lines.push(words.join(' '));
    for (const TableName of (await this.dynamodb.listTables()).TableNames) {
      add('table', TableName);
      if (TableName.includes('Closeout')) continue;
      for (const item of (await this.dynamodb.scan({ TableName })).Items) add('item', TableName, JSON.stringify(item));
    }
    for (const { Name: Bucket } of (await this.s3.listBuckets()).Buckets) {
      add('bucket', Bucket);
      if (Bucket.startsWith('cdk-')) continue;
      const { Versions = [], DeleteMarkers = [] } = await this.s3.listObjectVersions({ Bucket });
      for (const { Key, VersionId } of [...Versions, ...DeleteMarkers]) add('object', Bucket, Key, VersionId);
    }
    for (const { Username, Enabled, Attributes } of (await this.cognito.listUsers(this.pool)).Users) {
      add('user', Username, Enabled, JSON.stringify(Attributes));
    }
    for (const { GroupName } of (await this.cognito.listGroups(this.pool)).Groups) {
      add('group', GroupName);
      const { Users } = await this.cognito.listUsersInGroup({ ...this.pool, GroupName });
      for (const { Username } of Users) add('member', GroupName, Username);
    }
    for (const { Name } of (await this.secrets.listSecrets()).SecretList) add('secret', Name);
    for (const { Name } of (await this.ssm.describeParameters({ MaxResults: 50 })).Parameters) add('parameter', Name);
    for (const { FunctionName } of (await this.lambda.listFunctions()).Functions) add('function', FunctionName);
    const { logGroups } = await this.logs.describeLogGroups();
    for (const { logGroupName } of logGroups) add('logs', logGroupName);
    for (const { StackName, StackStatus } of (await this.cloudFormation.listStacks()).StackSummaries) {
      if (StackStatus !== 'DELETE_COMPLETE') add('stack', StackName);
    }
    return lines.sort();
  }
}
