import type { Coverage, Search } from '../../coverage/coverage.js';
import { inTurn } from '../../coverage/in-turn.js';
import { scanItems } from '../../coverage/scan.js';
import type { Context } from '../peers.js';
import { documentsOf } from './documents.js';
import { namesOf } from './index-names.js';
import { unnamedIndexes } from './unnamed-indexes.js';

/** An index is one finding, whether its name or its documents hold the id, so one entry of `ignoreDrift` covers it. */
function underOneName({ page, close }: Coverage): Coverage {
  return {
    async page(...request) {
      const result = await page(...request);
      if ('next' in result) return result;
      const findings = result.report.findings.map((each) => ({ ...each, match: each.match.replace(/^id:/, '') }));
      return { ...result, report: { ...result.report, findings } };
    },
    close,
  };
}

/** Every document of a catalogued index is accounted for. The cluster's other indexes are only searched. */
export function openSearchCoverage(context: Context, search: Search): Coverage {
  return inTurn([
    underOneName(scanItems(namesOf(context), context, search)),
    unnamedIndexes(context, search),
    scanItems(documentsOf(context), context, search),
  ]);
}
