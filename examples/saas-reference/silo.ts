import { Stack } from 'aws-cdk-lib';
import { AttributeType, BillingMode, Table } from 'aws-cdk-lib/aws-dynamodb';
import { Code, Function as LambdaFunction, Runtime } from 'aws-cdk-lib/aws-lambda';
import { LogGroup } from 'aws-cdk-lib/aws-logs';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { StringParameter } from 'aws-cdk-lib/aws-ssm';
import type { Construct } from 'constructs';

/** What a premium tenant has to itself. By the CDK's defaults, the table, the bucket and the logs outlive the stack. */
export class SiloStack extends Stack {
  constructor(scope: Construct, tenantId: string) {
    super(scope, `tenant-${tenantId}`);
    new Table(this, 'Orders', {
      tableName: `orders-${tenantId}`,
      partitionKey: { name: 'orderId', type: AttributeType.STRING },
      billingMode: BillingMode.PAY_PER_REQUEST,
    });
    new Bucket(this, 'Files', { bucketName: `files-${this.account}-${tenantId}`, versioned: true });
    new Secret(this, 'SigningKey', { secretName: `tenants/${tenantId}/signing-key` });
    new StringParameter(this, 'Tier', { parameterName: `/tenants/${tenantId}/tier`, stringValue: 'premium' });
    new LambdaFunction(this, 'Service', {
      runtime: Runtime.NODEJS_24_X,
      handler: 'index.handler',
      code: Code.fromInline('exports.handler = async () => ({ statusCode: 200 })'),
      // Lambda's default group has a generated name, which no locator can find.
      logGroup: new LogGroup(this, 'Logs', { logGroupName: `/tenants/${tenantId}/service` }),
    });
  }
}
