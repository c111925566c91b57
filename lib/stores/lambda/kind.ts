import { z } from 'zod';
import type { Statement } from '../../core/iam.js';
import {
  arnPrefix,
  type CommonConfig,
  type ConfigProblem,
  commonFields,
  type GrantRequest,
  type Kind,
  textField,
} from '../kind.js';
import { linkIn, parseTemplate } from '../shared/template.js';

export interface LambdaConfig extends CommonConfig {
  readonly kind: 'lambda';
  /** Lists and erases. A name or an ARN, with a version or an alias if you like. */
  readonly function: string;
  readonly verifyFunction: string;
  /** The tenant's other ids that the functions need. A request without them is refused. */
  readonly aliases?: readonly string[];
  /** One link, such as `{users.email}`, whose values the functions are handed. */
  readonly value?: string;
}

const functionField = z
  .string()
  .regex(
    /^(arn:[a-z-]+:lambda:[a-z0-9-]+:\d{12}:function:)?[\w-]{1,64}(:[\w-]{1,128})?$/,
    'must be the name or the ARN of a Lambda function',
  );

function nameOf(nameOrArn: string): string {
  return nameOrArn.replace(/^arn:.*?:function:/, '');
}

function problems(config: LambdaConfig, peers: Readonly<Record<string, LambdaConfig>>): ConfigProblem[] {
  if (!Object.values(peers).some((peer) => nameOf(peer.function) === nameOf(config.verifyFunction))) return [];
  const message = 'also erases, and the verifier must not be able to. Name a function that only reads';
  return [{ field: 'verifyFunction', message }];
}

function statements(config: LambdaConfig, request: GrantRequest): Statement[] {
  const target = request.access === 'erase' ? config.function : config.verifyFunction;
  const arn = target.startsWith('arn:') ? target : `${arnPrefix('lambda', request)}:function:${target}`;
  return [{ actions: ['lambda:InvokeFunction'], resources: [arn] }];
}

export const lambdaKind: Kind<LambdaConfig> = {
  schema: z.strictObject({
    kind: z.literal('lambda'),
    function: functionField,
    verifyFunction: functionField,
    aliases: z
      .array(z.string().regex(/^[A-Za-z]\w*$/, 'must be a name of letters, digits and _ that starts with a letter'))
      .optional(),
    value: textField
      .refine(
        (text) => parseTemplate(text).length === 1 && linkIn(text) !== undefined,
        'must be one link and nothing else, such as "{users.email}". The functions are always handed the id',
      )
      .optional(),
    ...commonFields,
  }),
  descriptions: {
    function: 'The name or ARN of your function that lists and erases.',
    verifyFunction: 'The name or ARN of your function that verifies.',
    aliases: "The tenant's other ids that the functions need.",
    value: 'One link, {RESOURCE.FIELD}, whose values the functions are handed.',
  },
  tokenForms: { function: 'name', verifyFunction: 'name' },
  // Also the size of a page, which a slow API must get through in one call.
  plainWords: { data: 'Data in other services', stores: 'Other services' },
  whyNotSearched: "only the issuer's own function can read it",
  defaultRate: 50,
  problems,
  locators: ({ function: eraser, value }) =>
    value ? [{ field: 'value', template: value, match: 'exact', space: `lambda:${eraser}` }] : [],
  opaque: true,
  backups: () => ({ kinds: [] }),
  identity: ({ function: eraser, aliases = [], value }) => ({
    function: eraser,
    aliases: [...new Set(aliases)].sort(),
    value: value && parseTemplate(value),
  }),
  aliases: ({ aliases = [] }) => aliases,
  places: ({ function: eraser, verifyFunction, value, region, roleArn, verifyRoleArn }) => [
    {
      location: `lambda://${eraser}${value ? ` for each ${value}` : ''}, verified by ${verifyFunction}`,
      region,
      roleArn,
      verifyRoleArn,
    },
  ],
  statements,
  isolation: () => ({
    enforcedBy: 'your-code',
    detail: 'The session can invoke only your function. What that erases is up to its code and its own role.',
  }),
};
