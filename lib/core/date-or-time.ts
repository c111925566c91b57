import { z } from 'zod';

export const DATE_OR_TIME_HELP =
  'must be a date such as 2030-01-31, or a time with its zone such as 2030-01-31T09:00:00Z';

/** `Date.parse` reads either, and takes a date for the start of that day in UTC. */
export const dateOrTime: z.ZodType<string, string> = z.union([z.iso.date(), z.iso.datetime({ offset: true })], {
  error: DATE_OR_TIME_HELP,
});
