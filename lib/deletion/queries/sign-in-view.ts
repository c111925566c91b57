import type { Catalog } from '../../catalog/catalog.js';
import { SIGN_IN_TASK, signInTargets } from '../model/sign-in.js';
import type { JobRecords } from '../records.js';

export const SIGN_IN_STATES = ['pending', 'disabling', 'disabled', 'enabling', 'ended'] as const;

export interface SignInView {
  /** `enabling` follows a cancel. After VERIFIED, it is for users who have since joined another tenant. */
  readonly state: (typeof SIGN_IN_STATES)[number];
  /** How many users the job has disabled, and enabled again. A worker that dies may leave some uncounted. */
  readonly disabled: number;
  readonly enabled: number;
  /** Why enabling is failing. The job keeps trying. */
  readonly problem?: string;
}

/** Undefined if the job has nothing to do with sign-in. */
export function signInView({ job, tasks }: JobRecords, catalog: Catalog): SignInView | undefined {
  const isPending = job.stage.name === 'waiting' && signInTargets(catalog).length > 0;
  if (!job.signIn && !isPending) return undefined;
  const { disabled = 0, enabled = 0 } = tasks.get(SIGN_IN_TASK)?.signIn ?? {};
  return { state: job.signIn?.step ?? 'pending', disabled, enabled, problem: job.signIn?.problem };
}
