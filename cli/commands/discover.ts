import type { Command } from 'commander';
import { readCatalog } from '../../lib/catalog/parse.js';
import { combined, type Draft, Names } from '../../lib/discovery/draft.js';
import { outputOf } from '../context.js';
import { showDraft, updateCatalog } from '../discover/report.js';
import { misuse } from '../errors.js';

interface Options {
  readonly catalog?: string;
}

async function discover(options: Options, command: Command): Promise<void> {
  const existing = options.catalog === undefined ? undefined : readCatalog(options.catalog);
  const context = { existing, names: new Names(existing) };
  const drafts: Draft[] = [];
  if (drafts.length === 0) throw misuse('Name a store to read, such as --postgres URL --root TABLE.');
  const draft = combined(drafts);
  if (options.catalog && context.existing) updateCatalog(outputOf(command), options.catalog, draft);
  else showDraft(outputOf(command), draft);
}

export function registerDiscover(program: Command): void {
  program
    .command('discover')
    .description('read your stores and draft a catalog; it changes nothing in them')
    .option('--catalog <file>', 'add what is new to this catalog, and fail if anything is')
    .action(discover);
}
