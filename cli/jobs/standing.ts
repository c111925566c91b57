import type { JobSummary } from '../../lib/deletion/queries/view.js';

export interface Qualifier {
  readonly text: string;
  readonly isTrouble?: true;
}

/** What a job's state alone would hide. Wherever the state is shown, these are too. */
export function qualifiersOf({ certificate, retiredAt, replayedAt, abandonedAt }: JobSummary): Qualifier[] {
  const all: (Qualifier | false)[] = [
    abandonedAt !== undefined && { text: 'abandoned, partly erased', isTrouble: true },
    certificate === 'withdrawn' && { text: 'certificate withdrawn', isTrouble: true },
    retiredAt !== undefined && { text: 'tenant reopened' },
    replayedAt !== undefined && { text: 'replay' },
  ];
  return all.filter((each) => each !== false);
}

/** A job stays VERIFIED when its tenant is reopened, even with a withdrawn certificate. */
export function isProvenGone({ state, certificate }: JobSummary): boolean {
  return state === 'VERIFIED' && certificate !== 'withdrawn';
}
