import { z } from 'zod';
import type { Statement } from '../core/iam.js';

/** What AWS takes a backup of: the whole of it, with every tenant's data unless it is one tenant's own. */
export interface Original {
  readonly type: 'table' | 'bucket' | 'instance' | 'cluster';
  readonly name: string;
  /** Of a tenant's own table or bucket, which may not exist. It is shown in place of the name, which holds the id. */
  readonly template?: string;
  readonly partition: string;
  readonly region: string;
  readonly account: string;
}

const LEGAL_NAMES: Partial<Record<Original['type'], RegExp>> = {
  table: /^[\w.-]{3,255}$/,
  bucket: /^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/,
};

/** False for the table or bucket of a tenant whose id can form no such name. */
export function canExist({ type, name, template }: Original): boolean {
  return template === undefined || (LEGAL_NAMES[type]?.test(name) ?? true);
}

export function arnOf({ type, name, partition, region, account }: Original): string {
  if (type === 'bucket') return `arn:${partition}:s3:::${name}`;
  if (type === 'table') return `arn:${partition}:dynamodb:${region}:${account}:table/${name}`;
  return `arn:${partition}:rds:${region}:${account}:${type === 'instance' ? 'db' : 'cluster'}:${name}`;
}

/** Backups that a service keeps and that Closeout cannot list. A `declared` exception must cover them. */
export interface Unlisted {
  readonly what: string;
  readonly keptForMs?: number;
}

/** The schemas of values that resources have too. */
export interface SharedFields {
  readonly region: z.ZodString;
  readonly role: z.ZodString;
}

/** What is known of a kind of exception without asking AWS. It imports neither the CDK nor an SDK client. */
export interface ExceptionKind {
  /** Its fields, beyond those of every exception. */
  fields?(shared: SharedFields): z.ZodRawShape;
  /** What lets the verifier list such backups, and change nothing. A database is not known until it is looked for. */
  statements?(original: Original | undefined): Statement[];
  /** A `declared` exception serves too, for a person who answers for further copies, as a stream's consumers make. */
  readonly orDeclared?: true;
}

const identifierField = z
  .string()
  .regex(/^[A-Za-z][A-Za-z0-9-]{0,62}$/, 'must be an RDS identifier, such as app-db, not an ARN or a host name');

export const databaseFields: z.ZodRawShape = {
  instance: identifierField.optional(),
  cluster: identifierField.optional(),
};

export function copiesField({ region, role }: SharedFields): z.ZodType {
  const copy = z
    .strictObject({ region: region.optional(), verifyRoleArn: role.optional() })
    .refine((fields) => fields.region || fields.verifyRoleArn, 'needs a region, a verifyRoleArn or both');
  return z.array(copy).max(10).optional();
}
