import type { Coverage, Search } from '../../coverage/coverage.js';
import { inTurn } from '../../coverage/in-turn.js';
import { scanItems } from '../../coverage/scan.js';
import type { Context } from '../peers.js';
import { documentsOf } from './documents.js';
import { indexNames } from './index-names.js';
import { unnamedIndexes } from './unnamed-indexes.js';

/** Every document of a catalogued index is accounted for. The cluster's other indexes are only searched. */
export function openSearchCoverage(context: Context, search: Search): Coverage {
  return inTurn([
    indexNames(context, search),
    unnamedIndexes(context, search),
    scanItems(documentsOf(context), context, search),
  ]);
}
