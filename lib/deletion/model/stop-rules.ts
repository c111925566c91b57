import type { Attestation, Obstacle, StopReason } from './job.js';

interface StopRule {
  readonly state: 'BLOCKED' | 'FAILED';
  /** Whether the job carries on unprompted once the cause has gone. Any other stop waits for a person. */
  readonly autoResumes: boolean;
  /** What a person should do. */
  readonly remediation: string;
  /** The stop can last for weeks with nothing wrong, or has an alarm of its own. */
  readonly expected?: true;
  /** The stop counts against the health of the target's store. */
  readonly storeError?: true;
}

interface ObstacleRule extends StopRule {
  /** What an attestation of the obstacle waives. */
  readonly waives: Attestation['waives'];
}

const BLOCKED = { state: 'BLOCKED', autoResumes: false } as const;
const FAILED = { state: 'FAILED', autoResumes: false } as const;
const WAITING = { state: 'BLOCKED', autoResumes: true } as const;
const RESUME_WITH_CATALOG = 'deploy, and resume the job with the current catalog.';

/** All that follows from a stop's reason. */
export const STOP_RULES: { readonly [R in StopReason]: R extends Obstacle['reason'] ? ObstacleRule : StopRule } = {
  unverifiable: { ...BLOCKED, waives: 'resource', storeError: true, remediation: 'Fix the store and resume the job.' },
  unproven: {
    ...BLOCKED,
    waives: 'proof',
    remediation: `Correct the locator or add mayBeEmpty, ${RESUME_WITH_CATALOG}`,
  },
  drift: { ...BLOCKED, waives: 'drift', remediation: `Make the catalog say what is there, ${RESUME_WITH_CATALOG}` },
  locked: {
    ...BLOCKED,
    waives: 'resource',
    remediation: `Resume the job when the lock has ended; or add an object-lock exception, ${RESUME_WITH_CATALOG}`,
  },
  refused: {
    ...FAILED,
    waives: 'resource',
    storeError: true,
    remediation: 'Check that the store exists and that Closeout may reach it, then resume the job.',
  },
  'retries-exhausted': {
    ...FAILED,
    waives: 'resource',
    storeError: true,
    remediation: "Check the store's health, then resume the job.",
  },

  hold: { ...WAITING, expected: true, remediation: 'Release each of its holds.' },
  paused: { ...WAITING, expected: true, remediation: 'Cancel any job that is wrong, then lift the pause.' },
  'sign-in': { ...WAITING, expected: true, remediation: "Fix what that job's status names. It keeps trying." },
  debt: { ...WAITING, remediation: 'Record the repayment, or write the debt off.' },
  approval: { ...WAITING, expected: true, remediation: 'Approve the payout, or correct the ledger and decline it.' },
  payout: { ...WAITING, expected: true, remediation: 'Find the payout and record its result.' },
  'set-aside': { ...WAITING, remediation: "Find the cause in the settlement function's log." },
  'settlement-off': { ...WAITING, remediation: 'Deploy a catalog with a settlement block.' },

  protected: {
    ...BLOCKED,
    remediation: 'Cancel the job; or take the tenant off that list, deploy, and resume the job.',
  },
  'alias-in-use': {
    ...BLOCKED,
    remediation:
      "If the alias is wrong, cancel the job. If it is right, end the other tenant's hold or job, and resume this one with allowAliasReuse.",
  },
  'found-nowhere': {
    ...BLOCKED,
    remediation:
      'Check the id, letter case included. If it is wrong, cancel the job; if it is right, resume it with allowEmpty.',
  },
  'catalog-changed': {
    ...BLOCKED,
    remediation:
      "Resume the job with the current catalog. If the change was a mistake, deploy the job's catalog again and resume it.",
  },
  redefined: { ...BLOCKED, remediation: "If the data is the tenant's, replay the job. If not, correct the catalog." },
  'came-back': {
    ...BLOCKED,
    remediation:
      "If it is the old tenant's, as after a restore, replay the job. If the id is in use again, reopen the tenant.",
  },
  residue: { ...FAILED, remediation: 'Stop whatever still writes it, then resume the job.' },
  'no-progress': {
    ...FAILED,
    remediation: 'Check that the function behind that queue is running, then resume the job.',
  },
};

export const EXPECTED_STOPS: readonly StopReason[] = (Object.keys(STOP_RULES) as StopReason[]).filter(
  (reason) => STOP_RULES[reason].expected,
);
