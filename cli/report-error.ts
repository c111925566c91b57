import type { Command } from 'commander';
import { CatalogError } from '../lib/catalog/problems.js';
import { EvidenceError } from '../lib/evidence/verify.js';
import { ApiError } from './api-client.js';
import { outputOf } from './context.js';
import { CliError, EXIT } from './errors.js';
import { styled } from './output.js';

/** Prints the error, and returns the exit code. */
export function reportError(error: unknown, program: Command): number {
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
