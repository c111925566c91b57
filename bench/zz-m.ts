import { build } from 'esbuild';
import { BUNDLING, FUNCTION } from '../scripts/bundling.js';

const { metafile } = await build({
  ...BUNDLING,
  ...FUNCTION,
  entryPoints: ['lambdas/api.ts'],
  write: false,
  metafile: true,
  outdir: '/tmp/x',
});
const t = {};
for (const [f, { bytesInOutput: b }] of Object.entries(Object.values(metafile.outputs)[0].inputs)) {
  const k = /zod\/v4\/locales/.test(f)
    ? 'zod-locales'
    : (/node_modules\/((@[^/]+\/)?[^/]+)/.exec(f)?.[1] ?? f.split('/').slice(0, 2).join('/'));
  t[k] = (t[k] ?? 0) + b;
}
console.log(
  Object.entries(t)
    .sort((a, b) => b[1] - a[1])
    .slice(0, 32)
    .map(([k, b]) => `${k} ${b >> 10}`)
    .join(', '),
);
