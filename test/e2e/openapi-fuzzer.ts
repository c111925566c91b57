import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { installAtomically, userCacheFolder } from '../../cli/local/cache.js';

// Hypothesis too, because a seed gives the same requests only within one release of it.
const PINS = { schemathesis: '4.32.5', hypothesis: '6.179.0' };

export const SETTINGS = `
[checks]
positive_data_acceptance.expected-statuses = ["2xx", 404, 409, 410]

# Not TRACE, which a fetch Request cannot carry.
[phases.coverage]
unexpected-methods = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]

# These have rules that the document cannot state, or Schemathesis cannot follow: aliases must be the catalog's, a
# cursor must come from a reply and be of the same state, a generation must have begun, an entry's time, ids and currency
# must be sound, and kept text must hold neither the tenant's id nor an unassigned code point.
[[operations]]
include-operation-id = [
  "submitDeletion", "planDeletion", "resumeDeletion", "replayDeletion", "listPayouts", "listStatements", "bookEntries",
  "attestDeletion", "abandonDeletion", "placeHold", "releaseHold", "checkCatalog", "listDeletions", "search",
  "listApprovals", "reportPayout", "getBalances", "listBalances", "previewPayouts", "exportStatements", "listStatementEntries",
]
checks.positive_data_acceptance.expected-statuses = ["2xx", 400, 404, 409, 410]
`;

/** Installs Schemathesis on first use, and returns the command that runs it. */
export async function installSchemathesis() {
  const home = join(userCacheFolder(), `schemathesis-${Object.values(PINS).join('-')}`);
  const python = join(home, 'bin', 'python');
  if (!existsSync(python)) {
    await mkdir(userCacheFolder(), { recursive: true });
    await installAtomically({ home, markerFile: python }, async ({ staged, run }) => {
      await run(['python3', '-m', 'venv', staged], "Schemathesis needs Python's venv module.");
      await run(
        [
          join(staged, 'bin', 'python'),
          '-m',
          'pip',
          'install',
          '-q',
          ...Object.entries(PINS).map((pin) => pin.join('==')),
        ],
        'pip could not install Schemathesis, which needs Python 3.11 or later.',
      );
    });
  }
  // The venv was built aside and moved, so its scripts name a Python that is gone.
  return [python, '-m', 'schemathesis.cli'];
}
