import { writeFileSync } from 'node:fs';
import { Session } from 'node:inspector/promises';
import { App, Stack } from 'aws-cdk-lib';
import { stringify } from 'yaml';
import { Closeout } from '../cdk/index.js';
import { parseCatalog } from '../lib/catalog/parse.js';
import { resolveCatalog } from '../lib/catalog/resolve.js';
import { closeOne, meteredWorld } from '../test/deletion/growth.js';
import { NO_WAITS } from '../test/support/world.js';

const s = new Session();
s.connect();
await s.post('Profiler.enable');
async function prof(name, f, show) {
  await s.post('Profiler.start');
  const c = process.cpuUsage();
  await Promise.resolve()
    .then(f)
    .catch((e) => console.log('ERR', e.message.slice(0, 400)));
  const ms = process.cpuUsage(c).user / 1000;
  const { profile: p } = await s.post('Profiler.stop');
  console.log('##', name, ms);
  if (!show) return;
  const by = new Map(p.nodes.map((n) => [n.id, n]));
  const tot = new Map();
  const walk = (n, seen) => {
    const k = n.callFrame.functionName + ' ' + n.callFrame.url.split('/').slice(-2).join('/');
    const nw = !seen.has(k);
    seen.add(k);
    let t = n.hitCount;
    for (const c of n.children ?? []) t += walk(by.get(c), seen);
    if (nw) {
      seen.delete(k);
      if (/wt\/calls\/(lib|cdk|test)/.test(n.callFrame.url)) tot.set(k, (tot.get(k) ?? 0) + t);
    }
    return t;
  };
  const all = walk(p.nodes[0], new Set());
  console.log(
    [...tot]
      .sort((a, b) => b[1] - a[1])
      .slice(0, 16)
      .map(([k, t]) => `${Math.round((100 * t) / all)}% ${k}`)
      .join('; '),
  );
}
const db = { kind: 'postgres', secret: 'a', verifySecret: 'b' };
const shapes = {
  oneTable: (n) => ({ kind: 'dynamodb', table: 'app', partitionKey: `T${n}#{tenant}` }),
  oneBucket: (n) => ({ kind: 's3', bucket: 'files', prefix: `d${n}/{tenant}/` }),
  sql: (n) =>
    n % 2
      ? { ...db, table: `public.t${n}`, column: 'p', value: `{r${n - 1}.id}` }
      : { ...db, table: `public.t${n}`, column: 'org' },
  tables: (n) => ({ kind: 'dynamodb', table: `app${n}`, partitionKey: `T#{tenant}` }),
};
for (const [name, f] of Object.entries(shapes))
  for (const N of [20, 200]) {
    const text = stringify(
      { policy: NO_WAITS, resources: Object.fromEntries(Array.from({ length: N }, (_, n) => [`r${n}`, f(n)])) },
      { aliasDuplicateObjects: false },
    );
    await prof(`validate ${name} ${N}`, () => resolveCatalog(parseCatalog(text, 'x')), N > 20 && 0);
    writeFileSync('/tmp/calls-cat.yaml', text);
    await prof(
      `synth ${name} ${N}`,
      () => {
        const app = new App({ outdir: '/tmp/calls-cdk' });
        new Closeout(new Stack(app, 'S'), 'C', { catalog: '/tmp/calls-cat.yaml' });
        app.synth();
      },
      N > 20 && 0,
    );
  }
await prof('plan', () => meteredWorld(400).world.call('POST', '/v1/plans', { tenantId: 'acme' }), true);
await prof('job', () => closeOne(400), true);
