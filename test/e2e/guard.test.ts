import { DynamoDBClient, ScanCommand } from '@aws-sdk/client-dynamodb';
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { ListObjectsV2Command, S3Client } from '@aws-sdk/client-s3';
import { beforeAll, expect, test } from 'vitest';
import { apiAs, asRole, deployExample, NO_WAITS } from '../cdk/cdk-deploy.js';
import { aws, endpoint, outcomeOf } from './harness.js';

let outputs;
let support;

beforeAll(async () => {
  outputs = await deployExample(
    endpoint,
    'saas',
    `import { SaasStack } from './stack.js';
     new SaasStack(app, 'Saas', ${JSON.stringify(NO_WAITS)});`,
  );
  support = apiAs(await asRole(endpoint, outputs.SupportRoleArn), outputs.ApiUrl);
});

async function saveBoth(tenantId, name) {
  const answers = [];
  for (const save of ['note', 'file']) {
    const request = {
      FunctionName: outputs.FunctionName,
      Payload: JSON.stringify({ tenantId, save, name, text: 'x' }),
    };
    const reply = JSON.parse(
      (await new LambdaClient(aws).send(new InvokeCommand(request))).Payload.transformToString(),
    );
    answers.push(reply.statusCode ?? reply);
  }
  return answers;
}

async function stored() {
  const { Items } = await new DynamoDBClient(aws).send(new ScanCommand({ TableName: outputs.NotesTable }));
  const { Contents } = await new S3Client(aws).send(new ListObjectsV2Command({ Bucket: outputs.FilesBucket }));
  return [...Items.map(({ pk, sk }) => `${pk.S} ${sk.S}`), ...Contents.map(({ Key }) => Key)].sort();
}

test("the example product refuses a closed tenant's writes, takes its neighbour's, and follows a reopening", async () => {
  expect(await saveBoth('initech', 'before')).toEqual([201, 201]);

  const accepted = await support.post('/v1/deletions', { tenantId: 'initech' });
  expect(await saveBoth('initech', 'frozen')).toEqual([410, 410]);
  expect(await saveBoth('initech-eu', 'meanwhile')).toEqual([201, 201]);

  expect(await outcomeOf(accepted, support)).toMatchObject({ state: 'VERIFIED' });
  expect(await saveBoth('initech', 'erased')).toEqual([410, 410]);

  await support.post('/v1/tenants/reopen', { tenantId: 'initech' });
  expect(await saveBoth('initech', 'again')).toEqual([201, 201]);
  expect(await stored()).toEqual([
    'TENANT#initech#2 again',
    'TENANT#initech-eu#1 meanwhile',
    'tenants/initech-eu/1/meanwhile',
    'tenants/initech/2/again',
  ]);
});
