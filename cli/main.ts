#!/usr/bin/env node
import { CommanderError } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { EXIT } from './errors.js';
import { addCommands, createProgram } from './program.js';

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
addCommands(program, process.argv.slice(2))
  .then(() => program.parseAsync())
  .catch(async (error: unknown) => {
    // Commander has already said what was wrong.
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.success : EXIT.misuse;
    else process.exitCode = (await import('./report-error.js')).reportError(error, program);
  });
