import { build } from 'esbuild';
import { BUNDLING, FUNCTION } from '../scripts/bundling.js';

await Promise.all(
  ['eraser', 'verifier'].map((name) =>
    build({
      outdir: 'dist',
      ...BUNDLING,
      ...FUNCTION,
      minify: false,
      entryPoints: { [`lambdas/${name}/index`]: `lambdas/${name}.ts` },
    }),
  ),
);
