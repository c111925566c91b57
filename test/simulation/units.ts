// The checker imports nothing from lib/, so the simulator has its own.
export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;

/** The true time at which each run starts. All other times in the simulator count from it. */
export const EPOCH = Date.UTC(2030, 0, 1);

/** Starts every tenant id, alias, data key, account, entry id and credential, so that a leak of any is easy to see. */
export const SECRET = 'zq.';

/** A seed's catalog has links if the seed is a multiple of this. */
export const LINKED_EVERY = 4;

/** In every catalog, a larger payout in USD needs approval. About one entry in twenty is larger. */
export const APPROVE_ABOVE = 10n ** 12n;

export const SCAN_INTERVAL_MS = 4 * MINUTE;
