import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DynamoDBClient, ScanCommand } from '@aws-sdk/client-dynamodb';
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { ListObjectsV2Command, S3Client } from '@aws-sdk/client-s3';
import { expect, test } from 'vitest';
import { ApiClient } from '../../cli/api-client.js';
import { followJob } from '../../cli/jobs/follow.js';
import { emulatorClientConfig } from '../../cli/local/clients.js';
import { BIN, ROOT, start, temporaryFolder } from './support.js';

/** A copy of examples/saas, with these files added. */
function projectWith(files) {
  const project = temporaryFolder();
  cpSync('examples/saas', project, { recursive: true, filter: (path) => !/node_modules|cdk\.out/.test(path) });
  for (const name of ['cdk-closeout', '@aws-sdk', 'aws-cdk-lib', 'constructs', 'esbuild', 'tsx', '.bin/esbuild']) {
    const link = join(project, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(name === 'cdk-closeout' ? ROOT : join(ROOT, 'node_modules', name), link);
  }
  for (const [name, text] of Object.entries({ 'package-lock.json': '{}', ...files })) {
    writeFileSync(join(project, name), text);
  }
  return project;
}

/** The user's AWS files are pipes, so reading one would hang. */
function local(cwd, args, env = {}) {
  const aws = join(temporaryFolder(), 'aws');
  execFileSync('mkfifo', [aws]);
  const user = { AWS_PROFILE: 'production', AWS_CONFIG_FILE: aws, AWS_SHARED_CREDENTIALS_FILE: aws };
  return start([process.execPath, BIN, 'local', '--json', ...args], { cwd, env: { ...user, ...env } });
}

const APP = `
  import { writeFileSync } from 'node:fs';
  import { App, CfnOutput, Stack, Stage } from 'aws-cdk-lib';
  import { Bucket } from 'aws-cdk-lib/aws-s3';
  import { Queue } from 'aws-cdk-lib/aws-sqs';
  import { markNoTenantData } from 'cdk-closeout';
  import { SaasStack } from './stack.js';
  writeFileSync(process.env.SEEN, JSON.stringify(process.env));
  const app = new App();
  const stage = new Stage(app, 'Prod', { env: { account: '111122223333', region: 'eu-west-1' } });
  const saas = new SaasStack(stage, 'Saas', { ...app.node.getContext('waits'), auditRetention: app.node.getContext('keep') });
  saas.node.tryRemoveChild('ApiUrl');
  const site = new Stack(stage, 'Site');
  const pages = new Bucket(site, 'Pages', { enforceSSL: true, minimumTLSVersion: 1.2, autoDeleteObjects: true, removalPolicy: 'destroy' });
  markNoTenantData(pages, 'Public pages.');
  pages.grantRead(saas.node.findChild('Support'));
  new Queue(site, 'Builds', { enforceSSL: true });
  new CfnOutput(site, 'Bucket', { value: pages.bucketName });`;

test('local deploys an app of several stacks in a named account and Region, which then closes a tenant', async () => {
  const waits = { gracePeriod: '0s', freezeWait: '0s', quietPeriod: '0s' };
  const settings = {
    profile: 'production',
    context: { waits, keep: '1y', '@aws-cdk/core:bootstrapQualifier': 'mine' },
  };
  const project = projectWith({ 'prod.ts': APP, 'cdk.json': JSON.stringify(settings) });
  const [files, seen] = [readdirSync(project), join(temporaryFolder(), 'seen')];
  const secrets = { AWS_SESSION_TOKEN: 'of-the-user', AMAZON_ACCESS_KEY_ID: 'of-the-user' };
  const env = { ...secrets, AWS_ENDPOINT_URL: undefined, CDK_DEFAULT_ACCOUNT: 'of-the-user', SEEN: seen };
  const cli = local(project, ['--app', 'node --import=tsx prod.ts', '-c', 'keep=3y'], env);
  await cli.printed('stdout', /\n/);
  const { api: address, endpoint, region, outputs } = JSON.parse(cli.seen.stdout);
  expect(region).toBe('eu-west-1');
  expect(readFileSync(seen, 'utf8')).not.toMatch(/of-the-user|AWS_PROFILE/);
  expect(JSON.parse(readFileSync(seen, 'utf8'))).toMatchObject({
    AWS_ENDPOINT_URL: endpoint,
    AWS_ACCESS_KEY_ID: 'test',
    AWS_CONFIG_FILE: '/dev/null',
  });

  const aws = { ...emulatorClientConfig(endpoint), region };
  const list = (Bucket) => new S3Client(aws).send(new ListObjectsV2Command({ Bucket }));
  expect(await list(outputs['Prod-Site'].Bucket)).toMatchObject({ KeyCount: 0 });
  const { FunctionName, NotesTable, FilesBucket } = outputs['Prod-Saas'];
  for (const tenantId of ['acme', 'acme-test']) {
    for (const save of ['note', 'file']) {
      const Payload = JSON.stringify({ tenantId, save, name: 'a', text: 'x' });
      const reply = await new LambdaClient(aws).send(new InvokeCommand({ FunctionName, Payload }));
      expect(JSON.parse(reply.Payload.transformToString())).toEqual({ statusCode: 201 });
    }
  }
  const api = new ApiClient(address);
  const job = await followJob(api, await api.post('/v1/deletions', { tenantId: 'acme' }), {
    report() {},
    signal: AbortSignal.timeout(300_000),
  });
  expect(job).toMatchObject({ state: 'VERIFIED', auditRetention: '3y' });
  const { Items } = await new DynamoDBClient(aws).send(new ScanCommand({ TableName: NotesTable }));
  expect(Items.map(({ pk }) => pk.S)).toEqual([expect.stringMatching(/^TENANT#acme-test#/)]);
  expect((await list(FilesBucket)).Contents).toMatchObject([{ Key: expect.stringMatching(/^tenants\/acme-test\//) }]);

  cli.child.kill('SIGINT');
  expect((await cli.ended).code).toBe(0);
  expect(readdirSync(project)).toEqual(files);
}, 600_000);

const CLOSEOUT = `(scope) => new Closeout(scope, 'Closeout', {
  catalog: { policy: { gracePeriod: '1d', auditRetention: '1y' }, resources: { a: { kind: 's3', bucket: 'files', prefix: '{tenant}/' } } },
})`;

test.each([
  ['has no Closeout', '', /No stack holds a Closeout construct \(stacks: One\)/],
  ['throws', "throw new Error('STAGE is not set')", /failed to synthesize: node app.mjs.*STAGE is not set/s],
  ['writes no assembly', 'process.exit(0)', /without writing a cloud assembly/],
  ['looks up context', 'stack.availabilityZones', /availability-zones:account=111122223333.*cdk.context.json/s],
  [
    'has a type that the emulator lacks, in a nested stack',
    "const inner = new cdk.NestedStack(stack, 'Inner'); add(inner); new cdk.CfnResource(inner, 'Nat', { type: 'AWS::EC2::NatGateway' })",
    /cannot create:\n {2}AWS::EC2::NatGateway, at One\/Inner\/Nat\n.*closeout:local/,
  ],
  [
    'has two Closeouts',
    "add(stack); add(new cdk.Stack(stack.node.root, 'Two'))",
    /in One, Two. Choose one with --stack/,
  ],
])('an app that %s is refused before anything is deployed', async (_, body, message) => {
  const app = `import * as cdk from 'aws-cdk-lib';
    import { Closeout } from 'cdk-closeout';
    const stack = new cdk.Stack(new cdk.App(), 'One', { env: { account: '111122223333', region: 'eu-west-1' } });
    const add = ${CLOSEOUT};
    ${body}`;
  const { code, stderr } = await local(projectWith({ 'app.mjs': app }), ['--app', 'node app.mjs']).ended;
  expect(code).toBe(1);
  expect(JSON.parse(stderr.trim().split('\n').at(-1)).error).toMatch(message);
  expect(stderr).not.toContain('Running cdk');
});
