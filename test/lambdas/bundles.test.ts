import { basename } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { BUNDLING, FUNCTION } from '../../scripts/bundling.js';

async function bundle(options) {
  const { outputFiles, metafile } = await build({ ...BUNDLING, ...FUNCTION, ...options, write: false, metafile: true });
  const [{ inputs }] = Object.values(metafile.outputs);
  return { text: outputFiles[0].text, inputs: Object.keys(inputs) };
}

async function run(contents) {
  const module = { exports: {} };
  new Function('module', (await bundle({ stdin: { contents, resolveDir: import.meta.dirname } })).text)(module);
  return module.exports;
}

test('the settlement function loads neither schemas nor kinds of store', async () => {
  const { inputs } = await bundle({ entryPoints: ['lambdas/settlement.ts'] });
  expect(inputs).toContain('lib/catalog/load.ts');
  expect(inputs.filter((path) => /node_modules\/zod\/|^lib\/stores\/(?!shared\/)/.test(path))).toEqual([]);
});

test("the API loads zod's messages only in English", async () => {
  const { inputs } = await bundle({ entryPoints: ['lambdas/api.ts'] });
  expect(inputs.filter((path) => /zod\/v4\/locales\/(?!index)/.test(path)).map((path) => basename(path))).toEqual([
    'en.js',
  ]);
});

test('a stack trace from a function names the code that threw', async () => {
  const { fail } = await run(
    'function settleLedger() { return new Error(); } export const fail = () => settleLedger();',
  );
  expect(fail().stack).toContain('at settleLedger ');
});
