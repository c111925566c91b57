import { Temporal } from 'temporal-polyfill';
import { z } from 'zod';
import type { ExceptionInput } from '../backups/kinds.js';
import { dateOrTime } from '../core/date-or-time.js';
import { DAY, monthsIn, parseDuration, YEAR } from '../core/duration.js';
import { SETTLEMENT_BUCKETS } from '../core/settlement-policy.js';
import { TENANT_ID_FORMATS, type TenantIdFormat } from '../core/tenant-id.js';
import { durationField, labelField, longDurationField, textField } from '../stores/kind.js';
import type { ResourceConfig } from '../stores/kinds.js';
import { hostField } from '../stores/sql/address.js';

/** Durations are a whole number and a unit: s, min, h, d, mo or y. */
export interface PolicyInput {
  /** How long a closure can be cancelled before anything is erased. */
  readonly gracePeriod: string;
  /** How long the evidence of a closure is kept. */
  readonly auditRetention: string;
  /** How long after a request was received its tenant must be verified as gone. */
  readonly deadline?: string;
  /** @default '16m' */
  readonly freezeWait?: string;
  /** @default '1m' */
  readonly quietPeriod?: string;
  /** The least time between the scans of a large table or bucket. @default '1d' */
  readonly scanInterval?: string;
  /** @default ['1d', '7d', '30d'] */
  readonly rechecks?: readonly string[];
  /** @default 20 */
  readonly maxStartsPerHour?: number;
  /** How many workers may erase one large resource, or one database, for one job. @default 4 */
  readonly workersPerStore?: number;
  /** @default 'text' */
  readonly tenantIds?: TenantIdFormat;
  /** @default [] */
  readonly protectedTenants?: readonly string[];
  /** @default [] */
  readonly ignoreDrift?: readonly { readonly match: string; readonly reason: string; readonly until: string }[];
  /** The host names of databases that are not on RDS, and so have no backups there. */
  readonly selfHosted?: readonly string[];
  /** Who a customer's certificate says it is from, and how to reach them. */
  readonly issuer?: { readonly name: string; readonly contact: string };
}

/** With its defaults. `selfHosted` has none, so that a catalog without it keeps its version. */
type CheckedPolicy = PolicyInput &
  Required<Omit<PolicyInput, 'deadline' | 'issuer' | 'scanInterval' | 'workersPerStore' | 'selfHosted'>>;

export interface SettlementInput {
  readonly period: string;
  /** @default 'UTC' */
  readonly timeZone?: string;
  /** How long the ledger is kept. */
  readonly retention: string;
  /** Minor units, by currency code. */
  readonly minimumPayout?: Readonly<Record<string, string | number>>;
  /** Minor units, by currency code. A larger payout waits for a person. Other currencies have no limit. */
  readonly approveAbove?: Readonly<Record<string, string | number>>;
  readonly provider?: { readonly function: string; readonly keyLifetime: string };
  /** @default 1 */
  readonly shards?: number;
}

/** Says that something in a catalogued store holds no tenant's data. */
export interface NoTenantDataInput {
  /** A finding's name, such as `postgres:public.plans`. It may end in `*`. */
  readonly match: string;
  readonly reason: string;
}

/** A catalog as a user writes it. */
export interface CatalogInput {
  readonly policy: PolicyInput;
  /** May be left out when resources are added in code. */
  readonly resources?: Readonly<Record<string, ResourceConfig>>;
  /** Backups and locks that outlive an erasure. */
  readonly exceptions?: Readonly<Record<string, ExceptionInput>>;
  readonly noTenantData?: readonly NoTenantDataInput[];
  readonly settlement?: SettlementInput;
}

type Filled<Input, Key extends keyof Input> = Input & Required<Pick<Input, Key>>;

export type PolicyDocument = CheckedPolicy;

export interface SettlementDocument extends Filled<SettlementInput, 'timeZone' | 'shards'> {
  readonly minimumPayout: Readonly<Record<string, string>>;
  readonly approveAbove?: Readonly<Record<string, string>>;
}

/** A valid catalog with its defaults filled in. It is JSON, and checks to itself. */
export interface CatalogDocument {
  readonly policy: PolicyDocument;
  readonly resources: Readonly<Record<string, ResourceConfig>>;
  readonly exceptions?: Readonly<Record<string, ExceptionInput>>;
  readonly noTenantData?: readonly NoTenantDataInput[];
  readonly settlement?: SettlementDocument;
}

export const retentionField: z.ZodString = longDurationField.refine(
  (text) => parseDuration(text) !== 0,
  'must be longer than 0, such as 2y',
);

/** Months are rounded up, and a payout that is sent again under a forgotten key is paid twice. */
export const keyLifetimeField: z.ZodString = durationField.refine(
  (text) => !text.endsWith('mo'),
  'must not be in months; give days, such as 28d',
);

const deadlineField = longDurationField.refine(
  (text) => (parseDuration(text) ?? 0) <= 101 * YEAR,
  'must be at most 100y',
);

export const tenantIdsField: z.ZodType<TenantIdFormat> = z.enum(TENANT_ID_FORMATS).default('text');

const issuerField = labelField.refine((text) => !/\barn:/i.test(text), 'must not hold an ARN, since customers see it');

export const policySchema: z.ZodType<PolicyDocument> = z.strictObject({
  gracePeriod: longDurationField,
  auditRetention: retentionField,
  deadline: deadlineField.optional(),
  freezeWait: durationField.default('16m'),
  quietPeriod: durationField.default('1m'),
  scanInterval: longDurationField
    .refine((text) => (parseDuration(text) ?? 0) <= 7 * DAY, 'must be at most 7d')
    .optional(),
  rechecks: z.array(durationField).max(20).default(['1d', '7d', '30d']),
  maxStartsPerHour: z.int().min(1).default(20),
  workersPerStore: z.int().min(1).max(32).optional(),
  tenantIds: tenantIdsField,
  protectedTenants: z.array(z.string()).default([]),
  ignoreDrift: z.array(z.strictObject({ match: textField, reason: textField, until: dateOrTime })).default([]),
  selfHosted: z.array(hostField).optional(),
  issuer: z.strictObject({ name: issuerField, contact: issuerField }).optional(),
});

export const noTenantDataSchema: z.ZodType<NoTenantDataInput[]> = z.array(
  z.strictObject({ match: textField, reason: textField }),
);

function isPeriod(text: string): boolean {
  const ms = parseDuration(text);
  if (!ms || text.endsWith('m')) return false;
  const months = monthsIn(text);
  if (months) return 12 % months === 0;
  return text.endsWith('d') ? ms <= 366 * DAY : DAY % ms === 0;
}

function isTimeZone(name: string): boolean {
  // An offset or an abbreviation such as EST would not follow daylight saving time.
  if (!/^UTC$|\//i.test(name)) return false;
  try {
    return Boolean(new Temporal.ZonedDateTime(0n, name));
  } catch {
    return false;
  }
}

function isAmount(value: unknown): boolean {
  return (typeof value === 'string' || Number.isSafeInteger(value)) && /^(0|[1-9]\d{0,37})$/.test(String(value));
}

const PERIOD_HELP =
  'must be from 1d to 366d, a number of h, min or s that divides a day, such as 6h, or of mo that divides a year, such as 1mo';
const FUNCTION = /^(arn:[a-z-]+:lambda:[a-z0-9-]+:\d{12}:function:)?[\w-]{1,64}(:[\w$-]{1,128})?$/;

const amountsField = z.record(
  z.string(),
  z
    .custom<string | number>(isAmount, 'must be a whole number of minor units in digits, such as 1000 for 10.00')
    .transform(String),
);

export const settlementSchema: z.ZodType<SettlementDocument> = z.strictObject({
  period: z.string().refine(isPeriod, PERIOD_HELP),
  timeZone: z.string().refine(isTimeZone, 'must be UTC or an IANA time zone, such as Europe/Berlin').default('UTC'),
  retention: retentionField,
  minimumPayout: amountsField.default({}),
  approveAbove: amountsField.optional(),
  provider: z
    .strictObject({
      function: z.string().regex(FUNCTION, 'must be the name or the ARN of a Lambda function'),
      keyLifetime: keyLifetimeField,
    })
    .optional(),
  shards: z.int().min(1).max(SETTLEMENT_BUCKETS).default(1),
});
