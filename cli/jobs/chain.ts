import type { ChainHead } from '../../lib/core/chain-head.js';
import { type AuditLink, chainProblem } from '../../lib/evidence/audit.js';

export interface Anchors {
  /** The record that the job's certificate signed. */
  readonly signed?: ChainHead;
  /** The record that the job itself wrote last. */
  readonly last?: ChainHead;
}

/** Read the anchors before the records, so that a whole chain is at least as long as they say. */
export function jobChainProblem(records: readonly AuditLink[], { signed, last }: Anchors): string | undefined {
  if (records.length === 0) return 'Record 1 is missing.';
  const problem = chainProblem(records, signed);
  if (problem || !last) return problem;
  if (records.length < last.sequence) return `It ends at record ${records.length}, but the job wrote ${last.sequence}.`;
  const isSame = records[last.sequence - 1]?.hash === last.hash;
  return isSame ? undefined : `Record ${last.sequence} is not the one that the job wrote.`;
}
