import { z } from 'zod';
import { JOB_STATES } from '../../lib/deletion/model/job.js';
import { PAYOUT_STATES } from '../../lib/settlement/records.js';

const next = z.string().optional();

const locationSchema = z.discriminatedUnion('view', [
  z.object({ view: z.literal('jobs'), state: z.enum(JOB_STATES).optional(), next }),
  // The id goes into the path of a signed request, where any other text could name another route.
  z.object({ view: z.literal('job'), id: z.guid() }),
  z.object({ view: z.literal('leases') }),
  // What was searched for may be a tenant's id, so it travels in a request's body and is no part of the location.
  z.object({ view: z.literal('search') }),
  z.object({ view: z.literal('payouts'), state: z.enum(PAYOUT_STATES).optional(), next }),
]);

/** What the page shows. It is kept in the address's fragment, so Back and reload work. */
export type ViewLocation = z.infer<typeof locationSchema>;
export type ListLocation = Extract<ViewLocation, { view: 'jobs' | 'payouts' }>;

export function parseLocation(query: URLSearchParams): ViewLocation | undefined {
  return locationSchema.safeParse({ view: 'jobs', ...Object.fromEntries(query) }).data;
}

export function linkTo(location: ViewLocation): string {
  return `#${new URLSearchParams(Object.entries(location).filter(([, value]) => value !== undefined))}`;
}
