import { z } from '@hono/zod-openapi';
import type { JsonObject } from '../../core/json.js';
import { ID_RULES } from '../../core/tenant-id.js';
import type { ResourceOutline } from '../../deletion/queries/outline.js';
import type { ObstacleView } from '../../deletion/queries/view.js';
import type { FindingDetails } from '../../tasks/evidence.js';

export const timeField: z.ZodType<string> = z.iso.datetime();

/** Only described here. The catalog's format decides, and every format is within `text`. */
export const tenantIdField: z.ZodString = z.string().openapi({
  pattern: `^${ID_RULES.text.pattern}$`,
  description: "In the catalog's `tenantIds` format, and case-sensitive.",
});

export function printable(maxLength: number): z.ZodString {
  const pattern = `^(?!\\s*$)\\P{C}{1,${maxLength}}$`;
  return (
    z
      .string()
      .regex(new RegExp(pattern, 'u'), `must be 1 to ${maxLength} printable characters`)
      // The generator would write the flag into the pattern, which nothing could then match.
      .openapi({ pattern })
  );
}

const ALIAS_NAME = /^[A-Za-z][A-Za-z0-9_]{0,63}$/;
const MAX_ALIASES = 50;

export const aliasesField: z.ZodType<Record<string, string>> = z
  .record(z.string().regex(ALIAS_NAME), z.string())
  .refine((aliases) => Object.keys(aliases).length <= MAX_ALIASES, `must hold at most ${MAX_ALIASES} aliases`)
  .meta({
    description: "The tenant's other ids, by the names that the catalog gives them.",
    propertyNames: { pattern: ALIAS_NAME.source },
    maxProperties: MAX_ALIASES,
  });

export const jobParams: z.ZodObject<{ id: z.ZodString }> = z.object({
  id: z.string().regex(/^[\w-]{1,64}$/, 'must be the id of a deletion job'),
});

type Fields<Shape> = { readonly [Name in keyof Shape]-?: z.ZodOptional<z.ZodType<NonNullable<Shape[Name]>>> };

/** What a job's obstacle and a plan's blocker both say of a finding. */
export const findingFields: Fields<Pick<ObstacleView, keyof FindingDetails | 'uncatalogued' | 'catalogLines'>> = {
  uncatalogued: z
    .literal(true)
    .optional()
    .describe('A table or key shape that no resource covers, and that `noTenantData` could declare.'),
  shape: z.string().optional().describe('What its keys look like, such as `thumbs/{tenant}/*`.'),
  count: z.int().optional().describe('How many items or rows were seen.'),
  examples: z.array(z.string()).optional().describe('At most three keys, each cut to 200 characters.'),
  suggestion: (z.record(z.string(), z.unknown()) as z.ZodType<JsonObject>)
    .optional()
    .describe('The keys of a resource that would cover it, but for those of the connection.'),
  catalogLines: z
    .object({ resources: z.string().optional(), noTenantData: z.string().optional() })
    .optional()
    .describe('A line of YAML for each part of the catalog that could cover it. One of them is enough.'),
};

/** What a job and a plan both say of a resource. */
export const outlineSchema: z.ZodObject<
  { [Name in Exclude<keyof ResourceOutline, 'owner' | 'linkedTo'>]: z.ZodType<ResourceOutline[Name]> } & Fields<
    Pick<ResourceOutline, 'owner' | 'linkedTo'>
  >
> = z.object({
  name: z.string(),
  kind: z.string(),
  location: z.string(),
  owner: z.string().optional(),
  phase: z.enum(['primary', 'derived']),
  step: z.int().describe('From 1, and higher than that of all that it waits for.'),
  waitsFor: z.array(z.string()),
  linkedTo: z.array(z.string()).optional().describe('The resources whose values locate its items.'),
});
