import { z } from 'zod';
import { parseDuration, YEAR } from '../core/duration.js';
import type { Home, Statement } from '../core/iam.js';
import type { JsonObject, Scalar } from '../core/json.js';
import type { TenantIdFormat } from '../core/tenant-id.js';
import type { Subject } from './shared/template.js';

export interface CommonConfig {
  readonly kind: string;
  readonly owner?: string;
  /** What a customer's certificate calls this data, such as `Uploaded files`. */
  readonly description?: string;
  readonly derivedFrom?: readonly string[];
  readonly after?: readonly string[];
  readonly retain?: { readonly for: string; readonly approvedBy: string; readonly inaccessibleBecause: string };
  readonly mayBeEmpty?: boolean;
  readonly onReturn?: 'block' | 'erase';
  readonly ratePerSecond?: number;
  readonly readsPerSecond?: number;
  readonly region?: string;
  readonly roleArn?: string;
  readonly verifyRoleArn?: string;
}

/** Fixed values by field, for `where` and `set`. They hold no placeholders. */
export type FieldValues = Readonly<Record<string, Scalar>>;

/** One copy of a resource that is erased and verified by itself: the original, or a replica. */
export interface Place {
  /** Unique in its resource; absent for the original. */
  readonly replica?: string;
  /** For people, and for the certificate, such as `s3://uploads/tenants/{tenant}/`. Placeholders stay unfilled. */
  readonly location: string;
  readonly region?: string;
  readonly roleArn?: string;
  readonly verifyRoleArn?: string;
}

/** What one key, field or name of an item must equal, or begin with. */
export interface KeyTest {
  /** The catalog field to blame. Only such a field may hold placeholders. */
  readonly field: string;
  readonly template: string;
  readonly match: 'exact' | 'prefix';
  /**
   * Tests with an equal space range over the same keys, such as one bucket, or one attribute of one table. A container
   * for each tenant is an exact test in the space of such containers' names, such as `dynamodb:tables`.
   */
  readonly space: string;
  /** The driver understands `{0..9}` here. Otherwise the catalog refuses it. */
  readonly ranges?: true;
  /** The driver understands `*` here. Otherwise the catalog refuses it. */
  readonly wildcards?: true;
}

/** How a resource picks out one tenant, in a form that lets the catalog prove that tenants cannot overlap. */
export interface Locator extends KeyTest {
  /**
   * Tests of other spaces that its items must also pass, such as a sort key. They may be fixed text, and hold no link:
   * `allOf` puts the right test first. The proof compares two locators in the spaces that both test. If there is none,
   * it says nothing, and the driver must leave an item that the other locator gives to a different tenant.
   */
  readonly and?: readonly KeyTest[];
  /** If it covers only some parts of its space, such as indexes: their names, in which `*` stands for anything. */
  readonly parts?: readonly string[];
  /** What its items must also have. */
  readonly where?: FieldValues;
}

/** Finds the items that refer to the tenant's items of another resource, by keys that only the store knows. */
export interface Through {
  /** The catalog field to blame. */
  readonly field: string;
  readonly through: string;
}

export type Way = Locator | Through;

export interface ConfigProblem {
  readonly field: string;
  /** What is wrong, and the fix. */
  readonly message: string;
}

export type Access = 'erase' | 'inspect';

export interface GrantRequest {
  readonly place: Place;
  readonly access: Access;
  readonly home: Home;
  /** With one, the statements are for a session policy, narrowed as far as IAM can. Without, for the role. */
  readonly subject?: Subject;
  /** A link reads the resource, so its verifier must see which values other tenants share. */
  readonly isSource?: boolean;
}

/** An ARN up to its account. A name is looked up in the account of the role, whichever that is. */
export function arnPrefix(
  service: string,
  { place, home }: GrantRequest,
  region: string | undefined = place.region,
): string {
  return `arn:${home.partition}:${service}:${region ?? home.region}:${place.roleArn ? '*' : home.account}`;
}

/** The kinds of exception, other than `declared`, that can keep a store's data. */
export type BackupKind = 'dynamodb-backups' | 'dynamodb-streams' | 'aws-backup' | 'rds-snapshots' | 'object-lock';

export interface Backups {
  readonly kinds: readonly BackupKind[];
  /** What AWS takes them of. A `name` is a template, which is rendered for the tenant. A database is known by the host in its secret, or failing that by `host`. */
  readonly of?:
    | { readonly type: 'table' | 'bucket'; readonly name: string }
    | { readonly type: 'database'; readonly secret: string; readonly host?: string };
  /** What the service keeps and Closeout cannot list. A `declared` exception must cover it. */
  readonly unlisted?: { readonly what: string; readonly keptForMs?: number };
  /** How long the service can restore what was deleted. That needs no declaration. */
  readonly recoveryDays?: number;
}

/**
 * What stands in for a CDK token at synth, in a field with a strict form. A `name`, a `role` or a `port` replaces
 * the whole field. A scheme marks a URL, and is added if the token is all of it.
 */
export type TokenForm = 'name' | 'role' | 'port' | `${string}://`;

export const TEMPLATE_HELP =
  'It may hold {tenant} and {alias.NAME}, each with |lower or |upper, {generation}, and one link, {RESOURCE.FIELD}.';

/** What is known of a kind of store without connecting to one. It imports neither the CDK nor a driver. */
export interface Kind<Config extends CommonConfig> {
  /** A strict object that spreads `commonFields`. Its output is JSON, and parses to itself. */
  readonly schema: z.ZodType<Config>;
  /** What an editor shows for each of its own keys, at any depth. */
  readonly descriptions: Readonly<Record<string, string>>;
  /** What a customer's certificate calls the data of a resource that has no `description`, and stores of this kind. */
  readonly plainWords: { readonly data: string; readonly stores: string };
  /** For its own fields. In any other, each token is replaced by a name. */
  readonly tokenForms?: Readonly<Record<string, TokenForm>>;
  /** The default `ratePerSecond`; undefined means no limit. */
  readonly defaultRate: number | undefined;
  /** The default `readsPerSecond`, if that is not 50,000 items, and AWS's list price in dollars for a million reads. */
  readonly reads?: { readonly perSecond?: number; readonly unit?: string; readonly dollarsPerMillion?: number };
  /** What the schema cannot say. `peers` are all the catalog's resources of this kind, by name. */
  problems?(config: Config, peers: Readonly<Record<string, Config>>, tenantIds: TenantIdFormat): ConfigProblem[];
  /** Resources that must wait for this one, such as the parent through which its rows are found. */
  precedes?(config: Config): string[];
  locators(config: Config): Locator[];
  /** Its locators and its `through`s, in the order that numbers them. By default, its locators. */
  ways?(config: Config): Way[];
  /** The user's own code finds its items. It is handed the tenant's id, so it needs no locator. */
  readonly opaque?: true;
  /** An item can belong to several tenants with no link, as a user in two groups does. Its inspector counts those. */
  readonly sharesItems?: true;
  /** People sign in to it. Its driver has `signIn`, through which a job disables the tenant's users at the freeze. */
  readonly signIn?: true;
  /** Deleting one of its items deletes the tables and buckets in that, as with a stack. */
  readonly holdsStores?: true;
  /** Whether each item states its generation, other than in a locator. */
  statesGeneration?(config: Config): boolean;
  /** The values that it writes, if its items are overwritten and stay. */
  overwrites?(config: Config): FieldValues | undefined;
  /**
   * Whether it removes a member from sets that stay. Its locator then tests the field `member`, and perhaps
   * the set's key. As with `set`, it is left out of the proof, says nothing of whose an item is, and is no source.
   */
  removesMember?(config: Config): boolean;
  /**
   * Which data of a tenant the place holds, never who reads it or how. A change makes it another resource to a running
   * job, so an existing answer may not change. Templates are parsed, so that their spelling does not matter.
   */
  identity(config: Config, place: Place): JsonObject;
  /** The table that it is in. Only a kind that says so can be the source of a link. */
  sourceTable?(config: Config): JsonObject | undefined;
  /** The name of the finding that its table would be without it. `noTenantData` declares such a kind's tables. */
  findingName?(config: Config): string | undefined;
  /** `noTenantData` declares such a kind's keys, as `STORE:KEY`. Says whether a locator's keys are in that store. */
  isInStore?(config: Config, locator: Locator, store: string): boolean;
  /** Resources with an equal connection are served by one task. Without one, each place has its own. */
  connection?(config: Config): JsonObject;
  /**
   * The table, bucket or database that coverage reads whole. Places with an equal scope and Region share one scan.
   * Without one, the certificate says that the place was not searched.
   */
  scanScope?(config: Config, place: Place): JsonObject | undefined;
  /** For a place that has no `scanScope`. It completes "Not searched, because", and names nothing. */
  readonly whyNotSearched?: string;
  /**
   * For a store that its driver reads through `context.scan`, so that jobs share the reads. A scan that costs `largeAt`
   * reads makes it large. `findsItems` says that the resource's own inspection may need that scan too.
   */
  sharedScan?(config: Config, place: Place): { readonly largeAt: number; readonly findsItems: boolean } | undefined;
  /** The names of the fields that hold each of its locators' ids, where the text before an id does not say. */
  idFields?(config: Config): { readonly name: string; readonly template: string }[];
  /** Those that a request must give, besides any in the locators. */
  aliases?(config: Config): readonly string[];
  /** The original first. */
  places(config: Config): Place[];
  /** What can outlive an erasure there, and is looked for. Required, so that forgetting it cannot mean none. */
  backups(config: Config, place: Place): Backups;
  /** `inspect` statements allow no change to the store. */
  statements(config: Config, request: GrantRequest): Statement[];
  /** What keeps the eraser from other tenants' data: IAM, or only the driver's own query. */
  isolation(config: Config): { readonly enforcedBy: 'iam' | 'query' | 'your-code'; readonly detail: string };
}

const DURATION_HELP = 'must be a whole number and a unit (s, min, h, d, mo or y) of at most 100y, such as 30d';

export const durationField: z.ZodString = z
  .string({ error: (issue) => (issue.input === undefined ? undefined : DURATION_HELP) })
  .refine((text) => (parseDuration(text) ?? Number.POSITIVE_INFINITY) <= 100 * YEAR, DURATION_HELP);

/** For a period that could well be months long, where `m` would be read either way. */
export const longDurationField: z.ZodString = durationField.refine(
  (text) => !/^\d+m$/.test(text),
  'must not end in m; write mo for months, or min for minutes',
);

export const textField: z.ZodString = z.string().max(1000).regex(/\S/, 'must not be blank');

/** A line of a customer's certificate. */
export const labelField: z.ZodString = z.string().max(200).regex(/\S/, 'must not be blank');

export const regionField: z.ZodString = z
  .string()
  .regex(/^[a-z]{2,4}(-[a-z]+)+-\d+$/, 'must be the name of a Region, such as eu-west-1');

export const roleField: z.ZodString = z
  .string()
  .regex(/^arn:[a-z-]+:iam::\d{12}:role\/[\w+=,.@/-]+$/, 'must be the ARN of an IAM role');

type CommonFields = {
  readonly [Field in Exclude<keyof CommonConfig, 'kind'>]-?: z.ZodOptional<z.ZodType<NonNullable<CommonConfig[Field]>>>;
};

export const commonFields: CommonFields = {
  owner: textField.optional(),
  description: labelField.optional(),
  derivedFrom: z.array(z.string()).optional(),
  after: z.array(z.string()).optional(),
  retain: z.strictObject({ for: longDurationField, approvedBy: textField, inaccessibleBecause: textField }).optional(),
  mayBeEmpty: z.boolean().optional(),
  onReturn: z.enum(['block', 'erase']).optional(),
  ratePerSecond: z.int().min(1).optional(),
  readsPerSecond: z.int().min(1).optional(),
  region: regionField.optional(),
  roleArn: roleField.optional(),
  verifyRoleArn: roleField.optional(),
};
