import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { build } from 'esbuild';
import { merge } from './summary.js';
import { LINKED_EVERY } from './units.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

const MARKED_LINE = /\/\/ safeguard: ([\w-]+)\n.*/g;
/** Node 20 gives each copy that a spread makes a new hidden class, which slows all that later reads it. */
const SPREAD = /\b__spread(Values|Props)\(/g;

/** The simulator and the product as one script. Each patch replaces the line below its marker, which must occur once. */
export async function bundle(patches = {}) {
  const found = [];
  const patch = (marked, marker) => {
    found.push(marker);
    return patches[marker] ?? marked;
  };
  const load = async ({ path }) => ({
    contents: (await readFile(path, 'utf8')).replace(MARKED_LINE, patch),
    loader: 'ts',
  });
  const { outputFiles } = await build({
    absWorkingDir: ROOT,
    entryPoints: ['test/simulation/worker.ts'],
    bundle: true,
    write: false,
    // Otherwise each top-level name would be a property of the global object, which is slower to read.
    format: 'iife',
    platform: 'node',
    target: 'node20',
    supported: { 'object-rest-spread': false },
    plugins: [{ name: 'patch', setup: (plugin) => plugin.onLoad({ filter: /\/lib\/.*\.ts$/ }, load) }],
  });
  const missing = Object.keys(patches).find((marker) => found.filter((each) => each === marker).length !== 1);
  if (missing) throw new Error(`The patch no longer applies: lib/ must hold "// safeguard: ${missing}" once.`);
  return outputFiles[0].text.replace(SPREAD, 'Object.assign(');
}

export function seedsFrom(first, count) {
  return Array.from({ length: count }, (_, index) => first + index);
}

/** The first so many seeds from `first` whose catalogs have links. */
export function linkedSeedsFrom(first, count) {
  return seedsFrom(Math.ceil(first / LINKED_EVERY), count).map((index) => index * LINKED_EVERY);
}

/** With `stopAt`, a worker stops at the first violation that matches it. */
export async function simulate(script, seeds, { workers = 1, traced = false, stopAt = undefined } = {}) {
  const runShare = async (share) => {
    const workerData = { seeds: seeds.filter((_, index) => index % workers === share), traced, stopAt };
    // Nearly everything dies young, so a large nursery saves most of the collecting.
    const worker = new Worker(script, {
      eval: true,
      workerData,
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: 192 },
    });
    const [summary] = await once(worker, 'message').finally(() => worker.terminate());
    if (summary.error) throw new Error(summary.error);
    return summary;
  };
  return merge(await Promise.all(seedsFrom(0, workers).map(runShare)));
}
