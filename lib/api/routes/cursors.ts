import { z } from '@hono/zod-openapi';
import { invalidField } from '../../core/errors.js';

const NOT_A_CURSOR = 'must be the `next` of an earlier reply';

export const nextField: z.ZodOptional<z.ZodString> = z
  .string()
  .regex(/^[\w-]+$/, NOT_A_CURSOR)
  .optional();

export interface Cursors<State> {
  write(state: State | undefined): string | undefined;
  read(next: string | undefined): State | undefined;
}

/** Cursors that hold their whole state. They are not signed: whoever forges one deceives only themselves. */
export function cursorsOf<State>(schema: z.ZodType<State>): Cursors<State> {
  return {
    write: (state) => (state === undefined ? undefined : Buffer.from(JSON.stringify(state)).toString('base64url')),
    read: (next) => {
      if (next === undefined) return undefined;
      try {
        return schema.parse(JSON.parse(Buffer.from(next, 'base64url').toString()));
      } catch {
        throw invalidField('next', NOT_A_CURSOR);
      }
    },
  };
}

export const amountText: z.ZodString = z.string().regex(/^-?\d{1,60}$/);
/** Only what Closeout's own keys hold, so that a range made from it is never reversed or too long. */
export const sortKeyText: z.ZodString = z.string().regex(/^[\w#.-]{1,200}$/);

export function walkPosition<Within>(within: z.ZodType<Within>): z.ZodType<{ from: string; within?: Within }> {
  return z.strictObject({ from: z.string().regex(/^[0-9a-f]{1,64}$/), within: within.optional() });
}
