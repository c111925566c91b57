import type { Command } from 'commander';
import { readCatalog } from '../../lib/catalog/parse.js';
import { Names } from '../../lib/discovery/draft.js';
import { outputOf } from '../context.js';
import { addKeyOptions, type KeyFlags, withKeyStores } from '../discover/keys.js';
import { showDraft, updateCatalog } from '../discover/report.js';
import { draftDatabase, type SqlFlags } from '../discover/sql.js';
import { misuse } from '../errors.js';

interface Options extends SqlFlags, KeyFlags {
  readonly catalog?: string;
}

async function discover(options: Options, command: Command): Promise<void> {
  const existing = options.catalog === undefined ? undefined : readCatalog(options.catalog);
  const context = { existing, names: new Names(existing) };
  const draft = await withKeyStores(options, await draftDatabase(options, context), context);
  if (!draft) throw misuse('Name a store to read, such as --postgres URL --root TABLE, or --table NAME --tenant ID.');
  if (options.catalog && context.existing) updateCatalog(outputOf(command), options.catalog, draft);
  else showDraft(outputOf(command), draft);
}

export function registerDiscover(program: Command): void {
  const command = program
    .command('discover')
    .description('read your stores and draft a catalog; it changes nothing in them')
    .option(
      '--postgres <url>',
      'a PostgreSQL database, as postgres://USER@HOST/DATABASE; the password may be in PGPASSWORD',
    )
    .option('--mysql <url>', 'a MySQL database, as mysql://USER@HOST/DATABASE; the password may be in MYSQL_PWD')
    .option('--root <table>', "the database's table of tenants")
    .option('--secret <name>', "the secret that the catalog names for the eraser's login")
    .option('--verify-secret <name>', "the same for the verifier's");
  addKeyOptions(command)
    .option('--catalog <file>', 'add what is new to this catalog, and fail if anything is')
    .action(discover);
}
