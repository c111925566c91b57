import type { BuildOptions, Plugin } from 'esbuild';

/** zod's messages in other languages are never used, and were a seventh of what the API parsed in a cold start. */
const englishOnly: Plugin = {
  name: 'english-only',
  setup: (build) =>
    build.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js';",
    })),
};

/** What every bundle is built with. */
export const BUNDLING: BuildOptions = {
  bundle: true,
  platform: 'node',
  // Lambda runs Node 24, but local mode runs the same bundles on the developer's Node.
  target: 'node20.19',
  // The SDK's ES modules let esbuild drop the commands that nothing sends.
  mainFields: ['module', 'main'],
  plugins: [englishOnly],
  logLevel: 'warning',
  logOverride: { 'empty-import-meta': 'error' },
};

/** Less to parse in a cold start. Names stay and lines stay short, so a stack trace still leads to its code. */
export const FUNCTION: BuildOptions = { format: 'cjs', minifyWhitespace: true, minifySyntax: true, lineLimit: 120 };
