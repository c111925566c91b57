import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { allowPlainHttp } from '../../cli/local/adapt.js';
import { scratch } from './synth.js';

const EXAMPLE = resolve('examples/closeout.example.yaml');

/** Runs a built app as the CDK CLI does. */
function runApp(app, context) {
  const cwd = mkdtempSync(join(scratch, 'app-'));
  const env = { ...process.env, CDK_VALIDATION: 'true', CDK_OUTDIR: cwd, CDK_CONTEXT_JSON: JSON.stringify(context) };
  const { status, stderr } = spawnSync(process.execPath, [resolve('dist', app)], { cwd, env, encoding: 'utf8' });
  const template = (stack) => JSON.parse(readFileSync(join(cwd, `${stack}.template.json`), 'utf8'));
  return { status, stderr, template };
}

describe('the app', () => {
  test('deploys nothing without a catalog, and says how to name one', () => {
    const { status, stderr } = runApp('app.js', {});
    expect(status).toBe(1);
    expect(stderr).toMatch(/closeout.yaml: does not exist.*-c catalog=FILE\n$/);
  });

  test('demands TLS of every queue and the topic, and its local twin differs in nothing else', () => {
    const { stderr, template } = runApp('app.js', { catalog: EXAMPLE });
    expect(stderr).toBe('');
    const real = template('Closeout');
    expect(Object.keys(real.Outputs)).toEqual(expect.arrayContaining(['ApiUrl', 'TableName']));

    const guarded = [];
    for (const [id, { Type, Properties }] of Object.entries(real.Resources)) {
      if (!/(Queue|Topic)Policy$/.test(Type)) continue;
      const [deny, ...rest] = Properties.PolicyDocument.Statement;
      expect(deny).toMatchObject({ Effect: 'Deny', Condition: { Bool: { 'aws:SecureTransport': 'false' } } });
      guarded.push((Properties.Queues ?? Properties.Topics)[0].Ref);
      Properties.PolicyDocument.Statement = rest;
      if (rest.length === 0) delete real.Resources[id];
    }
    const toGuard = Object.keys(real.Resources).filter((id) => /::(Queue|Topic)$/.test(real.Resources[id].Type));
    expect(guarded.sort()).toEqual(toGuard.sort());
    expect(allowPlainHttp(template('Closeout'))).toEqual(real);
  });
});

test.each([
  ['cdk-closeout', 'Closeout', true],
  ['cdk-closeout/lease', 'Lease', false],
  ['cdk-closeout/guard', 'TenantGuard', false],
])('%s gives import and require the same %s', (entry, name, loadsCdk) => {
  const script = `
    const required = require('${entry}').${name};
    const loadsCdk = Object.keys(require.cache).some((path) => path.includes('aws-cdk-lib'));
    import('${entry}').then((imported) => console.log(typeof required, imported.${name} === required, loadsCdk));`;
  const { stdout } = spawnSync(process.execPath, ['--input-type=commonjs', '-e', script], { encoding: 'utf8' });
  expect(stdout).toBe(`function true ${loadsCdk}\n`);
});

test('cdk-closeout/guard holds no zod and no store driver, and needs only two SDK clients', () => {
  const bundle = readFileSync('dist/guard.cjs', 'utf8');
  const found = (pattern) => [...new Set([...bundle.matchAll(pattern)].map(([, name]) => name))].sort();
  expect(found(/require\("((?!node:)[^"]+)"\)/g)).toEqual(['@aws-sdk/client-dynamodb', '@aws-sdk/client-kms']);
  expect(found(/^\/\/ .*node_modules\/((?:@[^/]+\/)?[^/]+)/gm)).toEqual(['@aws-sdk/util-dynamodb']);
  expect(found(/^\/\/ lib\/(\w+)/gm)).toEqual(['core', 'table', 'tenants']);
});

test.each([
  ['api', []],
  ['coordinator', ['EventBridge']],
])("the %s function's bundle holds no store's client", (name, own) => {
  const bundle = readFileSync(`dist/lambdas/${name}/index.js`, 'utf8').replaceAll('\n', '');
  const services = [...bundle.matchAll(/serviceId\?\?"([^"]+)"/g)].map(([, service]) => service);
  // The SDK's own search for credentials brings the last four.
  const shared = ['DynamoDB', 'KMS', 'Lambda', 'SQS', 'SSO', 'SSO OIDC', 'STS', 'Signin'];
  expect(new Set(services)).toEqual(new Set([...shared, ...own]));
});
