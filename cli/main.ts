#!/usr/bin/env node
import { type Command, CommanderError } from 'commander';
import { CatalogError } from '../lib/catalog/problems.js';
import { EvidenceError } from '../lib/evidence/verify.js';
import manifest from '../package.json' with { type: 'json' };
import { ApiError } from './api-client.js';
import { outputOf } from './context.js';
import { CliError, EXIT } from './errors.js';
import { styled } from './output.js';
import { createProgram } from './program.js';

function report(error: unknown, program: Command): number {
  // Commander has already said what was wrong.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.success : EXIT.misuse;

  const output = outputOf(program);
  const expected = error instanceof CliError || error instanceof CatalogError || error instanceof EvidenceError;
  const message = expected ? error.message : ((error as Error).stack ?? String(error));
  if (output.json) {
    output.note(JSON.stringify({ error: message, problem: error instanceof ApiError ? error.problem : undefined }));
  } else {
    const [first = '', ...rest] = message.split('\n');
    output.note([styled('red', 'error: '), first], ...rest);
  }
  return error instanceof CliError ? error.exitCode : EXIT.failure;
}

// `npm run closeout` moves to the checkout's root, but file arguments are relative to where it was typed.
const { npm_package_name: packageName, npm_lifecycle_event: script, INIT_CWD: typedIn } = process.env;
if (packageName === manifest.name && script === 'closeout' && typedIn) process.chdir(typedIn);

// The SDK is bundled, so its notice about Node versions is nothing that a user can act on.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

// A reader that has seen enough, such as `head`, or a terminal that has closed, must not cut a command short.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
  });
}

const program = createProgram();
program.parseAsync().catch((error: unknown) => {
  process.exitCode = report(error, program);
});
