import { mkdir, mkdtemp, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { type BuildOptions, build } from 'esbuild';
import { BUNDLING, FUNCTION } from './bundling.js';
import { thirdPartyLicenses } from './licenses.js';

const root = dirname(import.meta.dirname);
const dist = join(root, 'dist');
const functions = (await readdir(join(root, 'lambdas')))
  .filter((file) => file.endsWith('.ts'))
  .map((file) => basename(file, '.ts'));

const CHUNKS = 'cli';
const CDK = ['aws-cdk-lib', 'constructs'];
// Bundled CommonJS dependencies call require, which an ES module lacks.
const ES_MODULE: BuildOptions = {
  format: 'esm',
  banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
};
const LIBRARY: BuildOptions = {
  format: 'cjs',
  outExtension: { '.js': '.cjs' },
  define: { 'import.meta.dirname': '__dirname' },
};

const bundles: BuildOptions[] = [
  ...functions.map(
    (name): BuildOptions => ({ ...FUNCTION, entryPoints: { [`lambdas/${name}/index`]: `lambdas/${name}.ts` } }),
  ),
  // In chunks, so that a command loads only what it uses.
  { ...ES_MODULE, entryPoints: { closeout: 'cli/main.ts' }, splitting: true, chunkNames: `${CHUNKS}/[name]-[hash]` },
  {
    ...ES_MODULE,
    entryPoints: { app: 'cdk/apps/app.ts', 'smoke-app': 'cdk/apps/smoke-app.ts' },
    external: CDK,
  },
  { ...LIBRARY, entryPoints: { index: 'cdk/index.ts' }, external: CDK },
  // The caller brings the client, and a client runs only the commands of its own SDK release.
  { ...LIBRARY, entryPoints: { lease: 'lib/lease/index.ts' }, external: ['@aws-sdk/client-dynamodb'] },
  // The product has these already, as Lambda does.
  {
    ...LIBRARY,
    entryPoints: { guard: 'lib/tenants/guard.ts' },
    external: ['@aws-sdk/client-dynamodb', '@aws-sdk/client-kms'],
  },
];

await mkdir(dist, { recursive: true });
const staging = await mkdtemp(join(dist, '.staging-'));
let staged = 0;

/** Written aside and renamed, so that a reader, or another build, never sees half a file. */
async function publish(path: string, contents: string): Promise<void> {
  const aside = join(staging, String(staged++));
  await writeFile(aside, contents, { mode: contents.startsWith('#!') ? 0o755 : 0o644 });
  await mkdir(dirname(path), { recursive: true });
  await rename(aside, path);
}

async function removeOldChunks(current: readonly string[]): Promise<void> {
  const old = (await readdir(join(dist, CHUNKS))).filter((file) => !current.includes(file));
  await Promise.all(old.map((file) => rm(join(dist, CHUNKS, file), { force: true })));
}

/** Returns the source files that went into it. */
async function bundle(options: BuildOptions): Promise<string[]> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    outdir: dist,
    ...BUNDLING,
    ...options,
    write: false,
    metafile: true,
  });
  // Chunks go first, so that no entry point names one that is not there yet.
  for (const { path, text } of outputFiles.toReversed()) await publish(path, text);
  if (options.splitting) await removeOldChunks(outputFiles.map(({ path }) => basename(path)));
  return Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));
}

async function publishLicenses(inputs: readonly string[][]): Promise<void> {
  await publish(join(dist, 'THIRD-PARTY-LICENSES.txt'), await thirdPartyLicenses(root, inputs.flat()));
}

const builds = bundles.map(bundle);
const results = await Promise.allSettled([
  ...builds,
  Promise.all(builds).then(publishLicenses),
  // The package is made of ES modules, but this folder holds CommonJS.
  publish(join(dist, 'lambdas', 'package.json'), '{ "type": "commonjs" }\n'),
]);
await rm(staging, { recursive: true });

for (const result of results) {
  if (result.status === 'fulfilled') continue;
  process.exitCode = 1;
  const printedByEsbuild = 'errors' in result.reason;
  if (!printedByEsbuild) console.error(result.reason);
}
