import { z } from 'zod';
import type { Statement } from '../../core/iam.js';
import type { TenantIdFormat } from '../../core/tenant-id.js';
import {
  arnPrefix,
  type CommonConfig,
  type ConfigProblem,
  commonFields,
  type GrantRequest,
  type Kind,
  type Locator,
  roleField,
  TEMPLATE_HELP,
  textField,
} from '../kind.js';
import { policyPattern, policyPatternProblems } from '../shared/policy-pattern.js';
import { linkIn, parseTemplate } from '../shared/template.js';

export type NamedKindName = 'secrets' | 'parameters' | 'log-groups' | 'stack';

/** AWS resources that are a tenant's by their names. It has exactly one of `prefix` and `name`. */
export interface NamedConfig extends CommonConfig {
  readonly kind: NamedKindName;
  readonly prefix?: string;
  readonly name?: string;
  /** For a stack with no service role of its own: the role with which CloudFormation deletes it. */
  readonly serviceRoleArn?: string;
}

/** AWS's default, and its longest, so the same date holds for a secret that someone else has deleted. */
export const RECOVERY_DAYS = 30;

interface Family {
  readonly noun: string;
  /** The characters that a name may have, as a class of a regular expression. */
  readonly characters: string;
  /** Items a second, well within the account's quota for deletes. */
  readonly rate: number;
  /** IAM cannot narrow these to a name. None of them reads a value or a log. */
  readonly lists: readonly string[];
  readonly reads?: readonly string[];
  readonly deletes: readonly string[];
  arns(start: (service: string) => string, pattern: string): string[];
}

export const FAMILIES: Readonly<Record<NamedKindName, Family>> = {
  secrets: {
    noun: 'secret',
    characters: '\\w/+=.@-',
    rate: 20,
    lists: ['secretsmanager:ListSecrets'],
    reads: ['secretsmanager:DescribeSecret'],
    deletes: ['secretsmanager:DeleteSecret', 'secretsmanager:RemoveRegionsFromReplication'],
    // Its ARN ends in six random characters.
    arns: (start, pattern) => [`${start('secretsmanager')}:secret:${pattern}${pattern.endsWith('*') ? '' : '-??????'}`],
  },
  parameters: {
    noun: 'parameter',
    characters: '\\w/.-',
    rate: 2,
    lists: ['ssm:DescribeParameters'],
    deletes: ['ssm:DeleteParameter'],
    arns: (start, pattern) => [`${start('ssm')}:parameter/${pattern.replace(/^\//, '')}`],
  },
  'log-groups': {
    noun: 'log group',
    characters: '\\w/#.-',
    rate: 4,
    lists: ['logs:DescribeLogGroups'],
    deletes: ['logs:DeleteLogGroup'],
    arns: (start, pattern) => ['', ':*'].map((end) => `${start('logs')}:log-group:${pattern}${end}`),
  },
  stack: {
    noun: 'stack',
    characters: 'A-Za-z0-9-',
    rate: 2,
    lists: ['cloudformation:ListStacks'],
    reads: ['cloudformation:DescribeStacks', 'cloudformation:GetTemplate', 'cloudformation:ListStackResources'],
    deletes: ['cloudformation:DeleteStack'],
    arns: (start, pattern) => [`${start('cloudformation')}:stack/${pattern}/*`],
  },
};

export function canBeInName(kind: NamedKindName, text: string): boolean {
  return new RegExp(`^[${FAMILIES[kind].characters}]*$`).test(text);
}

/** The space has no Region or role, since two spellings of those can mean one place. */
export function locatorOf({ kind: space, prefix, name = '' }: NamedConfig): Locator {
  if (prefix) return { field: 'prefix', template: prefix, match: 'prefix', space };
  return { field: 'name', template: name, match: 'exact', space };
}

function problems(config: NamedConfig, _peers: unknown, tenantIds: TenantIdFormat): ConfigProblem[] {
  const { kind, prefix, name } = config;
  const { noun } = FAMILIES[kind];
  if (prefix && name) return [{ field: 'name', message: 'cannot be used with prefix. Keep one of them' }];
  if (!prefix && !name)
    return [{ field: 'kind', message: `needs prefix or name, to say which ${noun}s are a tenant's` }];
  const locator = locatorOf(config);
  const parts = parseTemplate(locator.template);
  const fixed = parts.map((part) => (part.type === 'literal' ? part.text : '')).join('');
  const isBare = !/[A-Za-z]/.test(fixed) && (tenantIds !== 'uuid' || !parts.some(({ type }) => type === 'tenant'));
  const messages = [
    !canBeInName(kind, fixed) && `has a character that no ${noun}'s name can have`,
    isBare && `could be any ${noun} of the account. Put a fixed word before the id, as in tenant-{tenant}`,
    kind === 'parameters' && /^[^/].*\//.test(locator.template) && 'must start with /, as a name with a / in it does',
  ];
  return [
    ...messages.flatMap((message) => (message ? { field: locator.field, message } : [])),
    ...policyPatternProblems(locator),
  ];
}

function statements(config: NamedConfig, request: GrantRequest): Statement[] {
  const { lists, reads = [], deletes, arns } = FAMILIES[config.kind];
  const { template, match } = locatorOf(config);
  const start = (service: string): string => arnPrefix(service, request);
  const pattern = policyPattern(template, request.subject);
  const own = arns(start, pattern + (match === 'prefix' ? '*' : ''));
  const all: Statement[] = [
    { actions: lists, resources: ['*'] },
    // CloudFormation names a nested stack. A secret that does not exist is authorised by its name, with no suffix.
    { actions: reads, resources: arns(start, config.kind === 'stack' ? '*' : `${pattern.replace(/\*$/, '')}*`) },
    { actions: request.access === 'erase' ? deletes : [], resources: own },
  ];
  if (config.serviceRoleArn && request.access === 'erase') {
    const conditions = { StringEquals: { 'iam:PassedToService': 'cloudformation.amazonaws.com' } };
    all.push({ actions: ['iam:PassRole'], resources: [config.serviceRoleArn], conditions });
  }
  return all.filter(({ actions }) => actions.length > 0);
}

const PLAIN_WORDS = {
  secrets: { data: 'Stored credentials', stores: 'Credential stores' },
  parameters: { data: 'Configuration values', stores: 'Configuration stores' },
  'log-groups': { data: 'Collections of log entries', stores: 'Log storage' },
  stack: { data: 'Dedicated infrastructure', stores: 'Lists of infrastructure' },
} as const;

export function namedKind(kind: NamedKindName): Kind<NamedConfig> {
  const { noun, rate } = FAMILIES[kind];
  const own = kind === 'stack' ? { serviceRoleArn: roleField.optional() } : { prefix: textField.optional() };
  return {
    schema: z.strictObject({
      kind: z.literal(kind),
      name: kind === 'stack' ? textField : textField.optional(),
      ...(own as Record<never, never>),
      ...commonFields,
    }),
    descriptions: {
      name: `The whole name of the ${noun}. ${TEMPLATE_HELP}`,
      ...(kind === 'stack'
        ? { serviceRoleArn: 'The role with which CloudFormation deletes a stack that has no service role of its own.' }
        : { prefix: `What the name of each ${noun} begins with. ${TEMPLATE_HELP}` }),
    },
    tokenForms: { serviceRoleArn: 'role' },
    plainWords: PLAIN_WORDS[kind],
    defaultRate: rate,
    // About four requests a second.
    reads: { perSecond: 200 },
    ...(kind === 'stack' && { holdsStores: true }),
    problems,
    locators: (config) => (config.prefix || config.name ? [locatorOf(config)] : []),
    isInStore: (_config, _locator, store) => store === kind,
    identity: (config) => ({ template: parseTemplate(locatorOf(config).template), match: locatorOf(config).match }),
    scanScope: () => ({}),
    places: ({ prefix, name, region, roleArn, verifyRoleArn }) => [
      { location: `${kind}://${prefix ? `${prefix}*` : name}`, region, roleArn, verifyRoleArn },
    ],
    backups: () => ({ kinds: [], ...(kind === 'secrets' && { recoveryDays: RECOVERY_DAYS }) }),
    statements,
    isolation: (config) =>
      linkIn(locatorOf(config).template)
        ? {
            enforcedBy: 'query',
            detail: "IAM cannot narrow a link to a tenant. The eraser keeps to the tenant's values.",
          }
        : {
            enforcedBy: 'iam',
            detail: `The session can delete only the tenant's ${noun}s. It can list all their names.`,
          },
  };
}
