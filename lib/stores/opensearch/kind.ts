import { z } from 'zod';
import { DAY } from '../../core/duration.js';
import type { Statement } from '../../core/iam.js';
import {
  arnPrefix,
  type Backups,
  type CommonConfig,
  type ConfigProblem,
  commonFields,
  type GrantRequest,
  type Kind,
  type Locator,
  TEMPLATE_HELP,
  textField,
} from '../kind.js';
import { policyPattern } from '../shared/policy-pattern.js';
import {
  SECRET_DESCRIPTIONS,
  SECRET_TOKEN_FORMS,
  secretField,
  secretOf,
  secretStatements,
} from '../shared/secret-grant.js';
import { linkIn, parseTemplate } from '../shared/template.js';
import { endpointOf, SERVERLESS } from './endpoint.js';
import { indexPatterns, indexProblem } from './index-field.js';
import { isMetadata } from './mapping.js';
import { matches } from './names.js';

export interface OpenSearchConfig extends CommonConfig {
  readonly kind: 'opensearch';
  readonly url: string;
  /**
   * Indexes, aliases, data streams or patterns, separated by commas. One that starts with `-` is left out.
   * Without `field`, the name of one tenant's own index, such as `docs-{tenant}`.
   */
  readonly index: string;
  /** A keyword or integer field, a subfield such as `tenant_id.keyword`, `_routing` or `_id`. */
  readonly field?: string;
  /** What `field` equals. By default `{tenant}`. */
  readonly value?: string;
  /** Instead of `value`: what is taken out of `field`. The document stays. */
  readonly member?: string;
  readonly generationField?: string;
  /** Holds the eraser's `username` and `password`. */
  readonly secret?: string;
  readonly verifySecret?: string;
  readonly auth?: 'iam';
  /** The name of the Amazon OpenSearch Service domain, where `url` does not show it. */
  readonly domain?: string;
}

/** Its indexes hold the documents of many tenants. */
export type PooledConfig = OpenSearchConfig & { readonly field: string };

export function isPooled(config: OpenSearchConfig): config is PooledConfig {
  return config.field !== undefined;
}

// No message repeats the URL, which may hold a password.
function urlProblem(text: string): string | undefined {
  if (text.includes('@')) {
    return 'must not hold credentials, because the catalog is stored and certificates show it; use secret or auth: iam';
  }
  if (!/^https?:\/\/\S+$/i.test(text) || !URL.canParse(text)) return 'must be a URL that starts with https://';
  return /^\w+:\/\/[^/\\?#]+\/?$/.test(text) ? undefined : 'must end after the host and port; remove the path or query';
}

function checkedBy(problemOf: (text: string) => string | undefined): z.ZodString {
  return z
    .string()
    .max(1000)
    .superRefine((text, context) => {
      const message = problemOf(text);
      if (message) context.addIssue({ code: 'custom', message });
    });
}

const fieldName = z
  .string()
  .max(255)
  .regex(/^[^.,*\\]+(\.[^.,*\\]+)*$/, 'must be the name of one field, such as tenant_id or tenant.id');

export function locatorOf(config: OpenSearchConfig): Locator {
  const { index, field, value = '{tenant}', member } = config;
  const cluster = `opensearch:${endpointOf(config).origin}`;
  if (!field) return { field: 'index', template: index, match: 'exact', space: cluster, ranges: true };
  const located = member ? { field: 'member', template: member } : { field: 'value', template: value };
  return {
    ...located,
    match: 'exact',
    space: `${cluster}:${field}`,
    parts: indexPatterns(index).included,
    ranges: true,
  };
}

function locatorProblems(config: OpenSearchConfig): ConfigProblem[] {
  const { index, field, value, member, generationField } = config;
  const isTemplate = /[{}]/.test(index);
  const { template, field: located } = locatorOf(config);
  const hasRange = parseTemplate(template).some(({ type }) => type === 'range');
  const checks: [unknown, string, string][] = [
    [
      !field && !isTemplate,
      'field',
      'is missing. Name the field that holds the tenant, or for an index of its own, put {tenant} in index',
    ],
    [
      field && isTemplate,
      'index',
      "takes no placeholder beside field. Remove field to drop the tenant's own index, or write * in its place",
    ],
    ...Object.entries({ value, member, generationField }).map(([name, given]): [unknown, string, string] => [
      !field && isTemplate && given,
      name,
      "has no meaning for a tenant's own index, which is dropped whole. Remove it",
    ]),
    [field && member && value, 'member', 'cannot be used with value. Make two resources'],
    [field && member && generationField, 'generationField', 'cannot be used with member. Put {generation} in member'],
    [field && member && isMetadata(field), 'member', `cannot be taken out of ${field}. Name a field of the document`],
    [field && generationField === field, 'generationField', 'must differ from field. Or put {generation} in value'],
    [hasRange && linkIn(template), located, 'cannot have both a range and a link. Give each shard a resource'],
  ];
  return checks.flatMap(([isWrong, field, message]) => (isWrong ? [{ field, message }] : []));
}

function problems(config: OpenSearchConfig): ConfigProblem[] {
  const { secret, verifySecret, auth } = config;
  const { domain, isServerless, isExposed } = endpointOf(config);
  if (isServerless) {
    return [{ field: 'url', message: `is a collection, and ${SERVERLESS}. Erase it with a resource of kind lambda` }];
  }
  const found = locatorProblems(config);
  if (auth && (secret || verifySecret)) {
    found.push({ field: 'auth', message: 'cannot be used with secret or verifySecret. Keep one way to sign in' });
  } else if (Boolean(secret) !== Boolean(verifySecret)) {
    const message = 'is missing. Give both secret, which erases, and verifySecret, which only reads';
    found.push({ field: secret ? 'verifySecret' : 'secret', message });
  } else if (secret && secret === verifySecret) {
    found.push({ field: 'verifySecret', message: 'must differ from secret. Give the verifier a user who only reads' });
  }
  if (auth && !domain) {
    found.push({ field: 'domain', message: "is needed with auth: iam, because url does not show the domain's name" });
  }
  if (isExposed && (auth || secret)) {
    found.push({ field: 'url', message: 'would send credentials unencrypted. Start it with https://' });
  }
  return found;
}

function backups(config: OpenSearchConfig): Backups {
  const { domain, region } = endpointOf(config);
  const unlisted = { what: "Amazon OpenSearch Service's automated backup (14 days of snapshots)", keptForMs: 14 * DAY };
  return { kinds: [], ...((domain || region) && { unlisted }) };
}

function statements(config: OpenSearchConfig, request: GrantRequest): Statement[] {
  const { access } = request;
  const secret = secretOf(config, access);
  if (secret) return secretStatements(secret, request);
  if (!config.auth) return [];
  const { domain, region } = endpointOf(config);
  const arn = `${arnPrefix('es', request, region)}:domain/${domain}`;
  // Searches and refreshes are sent as GET, so the verifier needs no method that can write.
  const read = { actions: ['es:ESHttpGet'], resources: [`${arn}/*`] };
  if (access === 'inspect') return [read];
  if (isPooled(config)) return [read, { actions: ['es:ESHttpPost'], resources: [`${arn}/*/_bulk`] }];
  const name = policyPattern(config.index, request.subject);
  const paths = [name, `_data_stream/${name}`, `*/_alias/${name}`];
  return [read, { actions: ['es:ESHttpDelete'], resources: paths.map((path) => `${arn}/${path}`) }];
}

export const openSearchKind: Kind<OpenSearchConfig> = {
  schema: z.strictObject({
    kind: z.literal('opensearch'),
    url: checkedBy(urlProblem),
    index: checkedBy(indexProblem),
    field: fieldName.optional(),
    value: textField.optional(),
    member: textField.optional(),
    generationField: fieldName.optional(),
    secret: secretField.optional(),
    verifySecret: secretField.optional(),
    auth: z.literal('iam').optional(),
    domain: z
      .string()
      .regex(/^[a-z][a-z0-9-]+$/, 'must be the name of a domain, not its ARN or its URL')
      .optional(),
    ...commonFields,
  }),
  descriptions: {
    ...SECRET_DESCRIPTIONS,
    url: 'Scheme, host and port, without credentials.',
    index:
      "Indexes, aliases, data streams or patterns, separated by commas. Or, with no field, the tenant's own index, such as docs-{tenant}, which is dropped.",
    field:
      'The keyword or integer field that names the tenant, or holds the values of a link. It may be _routing or _id.',
    member: `What is taken out of the field, instead of value. The document stays. ${TEMPLATE_HELP}`,
    value: `What the field equals; by default {tenant}. ${TEMPLATE_HELP}`,
    generationField: "The field that must also hold the job's generation.",
    auth: 'Signs in with IAM instead of secrets.',
    domain: "The domain's name, for auth: iam when the URL does not show it.",
  },
  tokenForms: { ...SECRET_TOKEN_FORMS, url: 'https://' },
  plainWords: { data: 'Search entries', stores: 'Search services' },
  defaultRate: 2000,
  problems,
  locators: (config) => (config.field || /[{}]/.test(config.index) ? [locatorOf(config)] : []),
  removesMember: ({ member }) => member !== undefined,
  scanScope: (config) => ({ origin: endpointOf(config).origin }),
  idFields: (config) =>
    config.field && !isMetadata(config.field)
      ? [{ name: config.field.replace(/\.(keyword|raw)$/, ''), template: locatorOf(config).template }]
      : [],
  statesGeneration: ({ generationField }) => generationField !== undefined,
  isInStore: ({ field, index }, _test, store) =>
    field !== undefined && indexPatterns(index).included.some((part) => matches(`opensearch:${part}`, store)),
  identity(config) {
    const { url, index, field, member, generationField } = config;
    return {
      host: new URL(url).host,
      index: field && index,
      field,
      template: parseTemplate(locatorOf(config).template),
      generationField,
      ...(member && { removes: 'member' }),
    };
  },
  backups,
  places(config) {
    const { url, index, field, member, region, roleArn, verifyRoleArn } = config;
    const test = field ? ` where ${field} ${member ? 'has the member' : 'is'} ${locatorOf(config).template}` : '';
    const location = `${url.replace(/\/$/, '')}/${index}${test}`;
    return [{ location, region, roleArn, verifyRoleArn }];
  },
  statements,
  isolation({ field, auth }) {
    if (!field && auth) return { enforcedBy: 'iam', detail: "The session may delete only the tenant's own index." };
    const detail = field
      ? "IAM cannot narrow this to a tenant. Each delete is conditional on the version that was seen to be the tenant's alone."
      : "IAM cannot narrow a password to a tenant. The eraser drops only the tenant's own index, by its whole name.";
    return { enforcedBy: 'query', detail };
  },
};
