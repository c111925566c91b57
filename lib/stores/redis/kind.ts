import { z } from 'zod';
import type { Statement } from '../../core/iam.js';
import {
  type Access,
  arnPrefix,
  type Backups,
  type CommonConfig,
  type ConfigProblem,
  commonFields,
  type GrantRequest,
  type KeyTest,
  type Kind,
  type Locator,
  type Place,
  TEMPLATE_HELP,
  textField,
} from '../kind.js';
import { allOf } from '../shared/key-tests.js';
import {
  SECRET_DESCRIPTIONS,
  SECRET_TOKEN_FORMS,
  secretField,
  secretOf,
  secretStatements,
} from '../shared/secret-grant.js';
import { isPlaceholder, parseTemplate } from '../shared/template.js';
import { addressOf, nameOf, urlField } from './address.js';

/** It has exactly one of `prefix` and `key`. */
export interface RedisConfig extends CommonConfig {
  readonly kind: 'redis';
  /** The primary, or any node of a cluster. */
  readonly url: string;
  readonly prefix?: string;
  readonly key?: string;
  /** What is removed from those keys, which stay: sets, sorted sets, hashes or lists. */
  readonly member?: string;
  /** The PEM certificate of a private authority, trusted instead of the public ones. */
  readonly ca?: string;
  /** JSON with a `password` and, for an ACL user, a `username`. */
  readonly secret?: string;
  readonly verifySecret?: string;
  /** It needs `user`, `verifyUser`, and one of `replicationGroup` and `serverlessCache`. */
  readonly auth?: 'iam';
  readonly user?: string;
  readonly verifyUser?: string;
  readonly replicationGroup?: string;
  readonly serverlessCache?: string;
}

const IAM_FIELDS = ['user', 'verifyUser', 'replicationGroup', 'serverlessCache'] as const;

function nameField(what: string): z.ZodString {
  return z.string().regex(/^[A-Za-z][A-Za-z0-9.-]{0,127}$/, `must be the ${what}, not its ARN`);
}

/** Starts the name of each finding in a database, by default the resource's own. */
export function storeOf({ url }: RedisConfig, database: number = addressOf(url).database): string {
  return `redis:${nameOf(addressOf(url))}/${database}`;
}

export function keyTestOf(config: RedisConfig): KeyTest {
  const { prefix, key = '' } = config;
  const common = { space: storeOf(config), ranges: true } as const;
  return prefix
    ? { field: 'prefix', template: prefix, match: 'prefix', ...common }
    : { field: 'key', template: key, match: 'exact', ...common };
}

function locatorOf(config: RedisConfig): Locator {
  const key = keyTestOf(config);
  if (!config.member) return key;
  return allOf(
    { field: 'member', template: config.member, match: 'exact', space: `${key.space} members`, ranges: true },
    key,
  );
}

export interface IamLogin {
  readonly user: string;
  readonly cache: string;
  readonly serverless: boolean;
}

export function iamLoginOf(config: RedisConfig, access: Access): IamLogin | undefined {
  const user = access === 'erase' ? config.user : config.verifyUser;
  const cache = config.serverlessCache ?? config.replicationGroup;
  if (!user || !cache) return undefined;
  // ElastiCache stores both in lower case, and a token signed for another spelling is refused.
  return { user: user.toLowerCase(), cache: cache.toLowerCase(), serverless: Boolean(config.serverlessCache) };
}

function iamProblems(config: RedisConfig): ConfigProblem[] {
  if (!config.auth) {
    return IAM_FIELDS.filter((field) => config[field]).map((field) => ({
      field,
      message: 'is only for auth: iam. Add that, or remove this; the name of an ACL user goes in its secret',
    }));
  }
  const { url, secret, verifySecret, user, verifyUser, replicationGroup, serverlessCache } = config;
  const messages = [
    !addressOf(url).tls && 'needs TLS. Start url with rediss://',
    (secret || verifySecret) && 'cannot be used with secret or verifySecret. Keep one way to sign in',
    (!user || !verifyUser || user.toLowerCase() === verifyUser.toLowerCase()) &&
      'needs two ElastiCache users: user, which erases, and verifyUser, which only reads',
    !replicationGroup === !serverlessCache && 'needs exactly one of replicationGroup and serverlessCache',
  ];
  return messages.flatMap((message) => (message ? [{ field: 'auth', message }] : []));
}

function problems(config: RedisConfig): ConfigProblem[] {
  const { url, prefix, key, member, ca, auth, secret, verifySecret } = config;
  const found = iamProblems(config);
  if (!prefix && !key) found.push({ field: 'url', message: "needs prefix or key, to say which keys are a tenant's" });
  if (prefix && key) found.push({ field: 'key', message: 'cannot be used with prefix. Make two resources' });
  if (member && !parseTemplate(member).some((part) => isPlaceholder(part) && part.type !== 'generation')) {
    found.push({ field: 'member', message: 'has no {tenant} or {alias.NAME}, and no link; add one' });
  }
  if (ca && !addressOf(url).tls) found.push({ field: 'ca', message: 'needs TLS. Start url with rediss://' });
  if (!auth && !secret !== !verifySecret) {
    const message = 'needs both secret, which erases, and verifySecret, which only reads; or neither';
    found.push({ field: secret ? 'secret' : 'verifySecret', message });
  }
  return found;
}

function places(config: RedisConfig): Place[] {
  const { url, prefix, key, member, region, roleArn, verifyRoleArn } = config;
  const address = addressOf(url);
  const server = `${address.tls ? 'rediss' : 'redis'}://${nameOf(address)}/${address.database}`;
  const keys = `${server} where the key ${prefix ? `begins with ${prefix}` : `is ${key}`}`;
  const location = member ? `the member ${member} in ${keys}` : keys;
  return [{ location, region, roleArn, verifyRoleArn }];
}

function backups({ url, auth }: RedisConfig): Backups {
  const isManaged = auth === 'iam' || /\.(cache|memorydb\.[\w-]+)\.amazonaws\.com(\.cn)?\.?$/.test(addressOf(url).host);
  return { kinds: [], ...(isManaged && { unlisted: { what: 'any snapshot that Amazon keeps of this cache' } }) };
}

function statements(config: RedisConfig, request: GrantRequest): Statement[] {
  const { access } = request;
  const secret = secretOf(config, access);
  if (secret) return secretStatements(secret, request);
  const login = iamLoginOf(config, access);
  if (!login) return [];
  const arn = arnPrefix('elasticache', request);
  const cache = `${arn}:${login.serverless ? 'serverlesscache' : 'replicationgroup'}:${login.cache}`;
  return [{ actions: ['elasticache:Connect'], resources: [cache, `${arn}:user:${login.user}`] }];
}

export const redisKind: Kind<RedisConfig> = {
  schema: z.strictObject({
    kind: z.literal('redis'),
    url: urlField,
    prefix: textField.optional(),
    key: textField.optional(),
    member: textField.optional(),
    ca: z
      .string()
      .regex(
        /^(\s*-----BEGIN CERTIFICATE-----\r?\n[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----)+\s*$/,
        'must be the text of a PEM certificate, with its line breaks and without any private key',
      )
      .optional(),
    secret: secretField.optional(),
    verifySecret: secretField.optional(),
    auth: z.literal('iam').optional(),
    user: nameField('id of an ElastiCache user').optional(),
    verifyUser: nameField('id of an ElastiCache user').optional(),
    replicationGroup: nameField('id of a replication group').optional(),
    serverlessCache: nameField('name of a serverless cache').optional(),
    ...commonFields,
  }),
  descriptions: {
    ...SECRET_DESCRIPTIONS,
    url: 'rediss://HOST:PORT/DATABASE, or redis:// for no TLS, without credentials.',
    prefix: `What the tenant's keys begin with. ${TEMPLATE_HELP}`,
    key: `One whole key, instead of prefix. ${TEMPLATE_HELP}`,
    member: `What is removed from those keys, which are shared sets, sorted sets, hashes or lists. ${TEMPLATE_HELP}`,
    ca: 'The PEM certificate of a private authority.',
    auth: 'Signs in with IAM instead of secrets.',
    user: "For auth: iam, the id of the eraser's ElastiCache user.",
    verifyUser: "For auth: iam, the id of the verifier's ElastiCache user.",
    replicationGroup: 'For auth: iam, the id of the replication group.',
    serverlessCache: 'For auth: iam, the name of the serverless cache.',
  },
  tokenForms: { ...SECRET_TOKEN_FORMS, url: 'rediss://' },
  plainWords: { data: 'Cached data', stores: 'Caches' },
  defaultRate: undefined,
  problems,
  locators: (config) => (config.prefix || config.key ? [locatorOf(config)] : []),
  removesMember: ({ member }) => member !== undefined,
  // A prefix of shared keys may hold declared ones too, so the driver tests each.
  isInStore: ({ member, prefix }, { space }, store) => space === store && !(member && prefix),
  scanScope: (config) => ({ store: storeOf(config) }),
  identity(config) {
    const address = addressOf(config.url);
    const { template, match } = keyTestOf(config);
    const member = config.member && { member: parseTemplate(config.member) };
    return { server: `${nameOf(address)}/${address.database}`, template: parseTemplate(template), match, ...member };
  },
  places,
  backups,
  statements,
  isolation: () => ({
    enforcedBy: 'query',
    detail:
      "IAM cannot narrow this to a tenant. The eraser deletes, by name, only keys or members that fit the tenant's locator.",
  }),
};
