import { z } from '@hono/zod-openapi';
import { DEADLINE_STATES } from '../../deletion/model/due-by.js';
import { JOB_STATES, OBSTACLES, PHASES } from '../../deletion/model/job.js';
import type { ListedJob } from '../../deletion/queries/listed.js';
import { RESOURCE_STATES } from '../../deletion/queries/resource-state.js';
import { SIGN_IN_STATES } from '../../deletion/queries/sign-in-view.js';
import type { JobView, ObstacleView } from '../../deletion/queries/view.js';
import { PAYOUT_STATES } from '../../settlement/records.js';
import { findingFields, outlineSchema, timeField as time } from './fields.js';

const summary = z.object({
  deletionJobId: z.uuid(),
  state: z.enum(JOB_STATES),
  phase: z.enum(PHASES),
  tenantRef: z.string(),
  generation: z.int(),
  catalogVersion: z.string(),
  auditRetention: z.string(),
  reference: z.string().optional(),
  receivedAt: time,
  acceptedAt: time,
  dueBy: time.optional().describe('`receivedAt` plus `policy.deadline`.'),
  deadline: z.enum(DEADLINE_STATES).optional().describe('How the job stands against `dueBy`.'),
  completedAt: time
    .optional()
    .describe('The verification that is held against `dueBy`. `verifiedAt` is the latest one.'),
  eraseAfter: time,
  verifiedAt: time.optional(),
  cleanPasses: z.int(),
  certificate: z.enum(['issued', 'withdrawn']).optional(),
  nextRecheckAt: time.optional(),
  retiredAt: time.optional(),
  recordsKeptUntil: time.optional(),
  replayedAt: time.optional(),
  abandonedAt: time.optional(),
  reason: z.string().optional(),
  detail: z.string().optional(),
  resource: z.string().optional(),
  owner: z.string().optional(),
  errorClass: z.string().optional(),
  nextRetryAt: time.optional(),
  nextAction: z.string().optional(),
});

const resource = outlineSchema.extend({
  description: z.string().optional(),
  state: z.enum(RESOURCE_STATES),
  deleted: z.int(),
  anonymised: z.int().optional(),
  shared: z.int().optional(),
  alreadyAbsent: z.int(),
  scanAt: time.optional(),
  evidence: z.object({
    requestedAt: time.optional(),
    erasedAt: time.optional(),
    lastSeen: z.string().optional(),
    lastCheckedAt: time.optional(),
    lastFinding: z.enum(['absent', 'present', 'locked', 'unverifiable']).optional(),
  }),
});

const store = z.object({
  name: z.string(),
  kind: z.string(),
  resources: z.array(z.string()),
  declared: z.array(z.object({ match: z.string(), reason: z.string() })),
  search: z.object({ at: time, items: z.int(), ownerless: z.int().optional() }).optional(),
});

const progress = z.object({
  work: z.enum(['erase', 'search']),
  resources: z.array(z.string()),
  unit: z.string(),
  done: z.int(),
  total: z.int().optional().describe('What the survey counted, unless the work has gone past that.'),
  perSecond: z.number(),
  secondsLeft: z.int().optional().describe('For this work alone, at this rate.'),
});

const ledger = z.object({
  lease: z.object({ name: z.string(), state: z.enum(['free', 'held', 'overdue', 'revoked', 'paused']) }),
  balances: z.array(z.object({ currency: z.string(), debt: z.string(), credit: z.string() })),
  unresolvedPayouts: z.int(),
  payouts: z
    .array(
      z.object({
        payoutId: z.string(),
        state: z.enum(PAYOUT_STATES),
        currency: z.string(),
        amount: z.string(),
        afterRestore: z.literal(true).optional(),
      }),
    )
    .describe('The first ten of them.'),
});

const exception = z.object({
  name: z.string(),
  kind: z.string(),
  covers: z.array(z.string()),
  state: z.enum(['open', 'overdue', 'closed']),
  until: time.optional(),
  approvedBy: z.string().optional(),
  because: z.string(),
});

export const obstacleSchema: z.ZodType<ObstacleView> = z.object({
  reason: z.enum(OBSTACLES),
  name: z.string(),
  resource: z.string(),
  owner: z.string().optional(),
  detail: z.string(),
  sealed: z.literal(true).optional().describe('The name or the detail stands for one that only `reveal` shows.'),
  ...findingFields,
});

export const omittedField: z.ZodOptional<z.ZodInt> = z
  .int()
  .optional()
  .describe('Further obstacles that the job had no room to list.');

export const jobSummarySchema: z.ZodType<ListedJob> = summary
  .extend({
    openExceptions: z
      .array(exception.pick({ name: true, kind: true, state: true, until: true }))
      .optional()
      .describe('With `include=exceptions`.'),
  })
  .openapi('JobSummary');

export const jobSchema: z.ZodType<JobView> = summary
  .extend({
    cancellable: z.boolean(),
    erasing: z.boolean(),
    abandoned: z.object({ statement: z.string(), approvedBy: z.string(), frozenUntil: time.optional() }).optional(),
    signIn: z
      .object({ state: z.enum(SIGN_IN_STATES), disabled: z.int(), enabled: z.int(), problem: z.string().optional() })
      .optional()
      .describe(
        "With a user pool in the catalog: the disabling of the tenant's users, and their enabling after a cancel.",
      ),
    ledger: ledger.optional().describe('While the job waits for its ledger to close. Amounts are whole minor units.'),
    audit: z.object({ sequence: z.int(), hash: z.string() }).optional().describe('The last record of its audit chain.'),
    progress: z.array(progress).describe('For each store in which long work is under way.'),
    resources: z.array(resource),
    stores: z.array(store),
    exceptions: z.array(exception),
    obstacles: z.array(obstacleSchema),
    obstaclesOmitted: omittedField,
  })
  .openapi('Job');
