import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { Lambda } from '@aws-sdk/client-lambda';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { build } from 'esbuild';
import { zipSync } from 'fflate';
import { createWideRole } from '../../support/real-world.js';

const EXAMPLE = join(import.meta.dirname, '../../../examples/custom-store');

export async function deployFunction(code, Variables = {}) {
  const FunctionName = randomUUID();
  await new Lambda({}).createFunction({
    FunctionName,
    Runtime: 'nodejs24.x',
    Handler: 'index.handler',
    Timeout: 60,
    Role: await createWideRole(),
    Code: { ZipFile: zipSync({ 'index.js': Buffer.from(code) }, { level: 0 }) },
    Environment: { Variables },
  });
  return FunctionName;
}

/** The API that the example expects. Only the token `write` can delete. While `outage` is set, it is the answer. */
async function startCrm() {
  const crm = { accounts: new Map(), outage: undefined, deletes: 0 };
  function answer({ method, url, headers }) {
    if (crm.outage) return crm.outage;
    const { pathname, searchParams } = new URL(url, 'http://crm.invalid');
    const [, , account, , id] = pathname.split('/').map(decodeURIComponent);
    const contacts = crm.accounts.get(account) ?? new Set();
    if (method === 'DELETE') {
      crm.deletes++;
      return headers.authorization === 'Bearer write' ? [contacts.delete(id) ? 204 : 404] : [403];
    }
    const rest = [...contacts].sort().filter((each) => each > searchParams.get('after'));
    const ids = rest.slice(0, Number(searchParams.get('limit')));
    return [200, JSON.stringify({ ids, hasMore: rest.length > ids.length })];
  }
  const server = createServer((request, response) => {
    const [status, body] = answer(request);
    response.writeHead(status, { connection: 'close' }).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(crm, { url: `http://127.0.0.1:${server.address().port}`, stop: () => server.close() });
}

/** The example's two functions, as Lambdas in the emulator, and their CRM. */
export async function deployExample() {
  const crm = await startCrm();
  async function deploy(file, token) {
    const { Name } = await new SecretsManager({}).createSecret({ Name: randomUUID(), SecretString: token });
    const { outputFiles } = await build({
      entryPoints: [join(EXAMPLE, file)],
      bundle: true,
      platform: 'node',
      write: false,
    });
    return deployFunction(outputFiles[0].text, { CRM_URL: crm.url, CRM_TOKEN_SECRET: Name });
  }
  const config = {
    kind: 'lambda',
    function: await deploy('erase.ts', 'write'),
    verifyFunction: await deploy('verify.ts', 'read'),
  };
  return { crm, config };
}

/** Empties the CRM, so only one is in use at a time. */
export function crmFixture({ crm, config }, aws) {
  Object.assign(crm, { accounts: new Map(), outage: undefined, deletes: 0 });
  const outage = (errorClass, status) => ({
    errorClass,
    cause: async (quote) => {
      crm.outage = [status, quote];
    },
  });
  return {
    crm,
    config,
    aws,
    async seed(tenantId, count, mark = 'contact') {
      crm.accounts.set(tenantId, new Set(Array.from({ length: count }, (_, n) => `${mark}/${n}`)));
    },
    dump: async (tenantId) => [...(crm.accounts.get(tenantId) ?? [])],
    tellsAbsent: true,
    isOpaque: true,
    faults: [
      outage('throttled', 429),
      outage('credentials-expired', 401),
      outage('access-denied', 403),
      outage('unavailable', 503),
    ],
  };
}
