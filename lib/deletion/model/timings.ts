import { DAY, HOUR, MINUTE, SECOND } from '../../core/duration.js';

/** Jobs that keep losing a race for one record come back spread over this. */
export const CONTENDED_WAIT_MS: number = 10 * SECOND;

/** Claims without progress. With `RETRY_BACKOFF` they last from one and a half to three hours. */
export const MAX_ATTEMPTS = 16;
export const NO_PROGRESS_MS: number = DAY;
/** Lambda's own guard against endless loops is off, and a store can seem to advance for ever. */
export const LONGEST_PASS_MS: number = 30 * DAY;

/** Rounds of erasing again. Their waits double, to let a lagging index or replica catch up. */
export const MAX_RESIDUES = 10;
export const RESIDUE_WAIT_MS: number = SECOND;

/** Settlement wakes the job when the ledger changes. These polls are the safety net. */
export const LEDGER_POLL_MS: number = MINUTE;
export const BLOCKED_POLL_MS: number = 15 * MINUTE;

/** A cancelled job wakes the tenant's next one once it has enabled its users. This poll is the safety net. */
export const SIGN_IN_POLL_MS: number = MINUTE;

/** Each batch of a cleanup sends a message for the next. This poll is the safety net. */
export const CLEANUP_POLL_MS: number = MINUTE;

/** A job that has waited this long inspects the stores again before it erases or certifies. */
export const STALE_INSPECTION_MS: number = HOUR;

/** A job that has erased nothing this long after the brake counted it is counted again. */
export const ADMISSION_MS: number = HOUR;

/** AWS removes an expired backup some time after it expires. */
export const EXPIRY_SLACK_MS: number = DAY;
/** How often an exception that is past its date is checked again. */
export const OVERDUE_POLL_MS: number = DAY;

/** Erasing starts, or is retried, only on a test of sharing that is this recent, and goes on only with one this recent. */
export const FRESH_TO_START_MS: number = SECOND;
export const FRESH_TO_GO_ON_MS: number = 5 * MINUTE;
/** A slow refresh stays fresh for this many times as long as it took, so that most of the time goes to erasing. */
export const FRESH_FOR_DURATIONS = 5;
