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
  const written = Math.max(signed?.sequence ?? 0, last?.sequence ?? 0);
  if (records.length < written) {
    return chainProblem(records) ?? `It ends at record ${records.length}, but the job wrote ${written}.`;
  }
  const isSame = !last || records[last.sequence - 1]?.hash === last.hash;
  return (
    chainProblem(records, signed) ?? (isSame ? undefined : `Record ${last.sequence} is not the one that the job wrote.`)
  );
}
