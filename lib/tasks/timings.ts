import type { Backoff } from '../core/backoff.js';
import { MINUTE, SECOND } from '../core/duration.js';

/** A queued task that nobody has claimed by then is taken to have lost its message. */
export const RESEND_MS: number = 2 * MINUTE;

/** Tasks that started together share a worker for this long. */
export const GROUP_TURN_MS: number = 5 * SECOND;
/** One of them waits this long for the others, so that one transaction can store them all. */
export const GROUP_WRITE_WAIT_MS = 500;

/** No worker acts later than this after its claim. The workers' functions time out no later. */
export const WORKER_LIFETIME_MS: number = 2 * MINUTE;
/** A claim is revoked only once its worker must be dead. */
export const CLAIM_MS: number = WORKER_LIFETIME_MS + 30 * SECOND;
/** No page starts with less than this left, except the first, so that every invocation advances. */
export const PAGE_ALLOWANCE_MS: number = MINUTE;
/** AWS refuses a request this long after it was signed. */
export const LATE_REQUEST_MS: number = 15 * MINUTE;

/** An eraser starts no request later than this after it began to read that it may. */
export const PERMIT_MS = 900;

/** An eraser asks this often whether to divide its work, so a small tenant's never does. */
export const DIVIDE_EVERY_MS: number = SECOND;
/** An eraser that is one of several on a resource gives up its worker this often, so that small tenants get one. */
export const TURN_MS: number = 10 * SECOND;

export const RETRY_BACKOFF: Backoff = { baseMs: 2 * SECOND, capMs: 30 * MINUTE };
