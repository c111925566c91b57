import { z } from 'zod';
import type { Statement } from '../../core/iam.js';
import {
  arnPrefix,
  type CommonConfig,
  type ConfigProblem,
  commonFields,
  type GrantRequest,
  type Kind,
  type Locator,
  TEMPLATE_HELP,
  textField,
} from '../kind.js';
import { parseTemplate } from '../shared/template.js';

/** It has exactly one of `group`, `attribute` and `username`. */
export interface CognitoConfig extends CommonConfig {
  readonly kind: 'cognito';
  /** The pool's id, such as `eu-west-1_AbC123xyz`. */
  readonly userPool: string;
  /** The group that holds the tenant's users. */
  readonly group?: string;
  /** Such as `custom:tenantId`. */
  readonly attribute?: string;
  /** What `attribute` equals. By default `{tenant}`. */
  readonly value?: string;
  /** A user's name or `sub`. */
  readonly username?: string;
}

/** Of the 25 changes a second that Cognito allows an account, which cannot be raised. */
export const CHANGES_PER_SECOND = 10;
export const READS_PER_SECOND = 20;

const LOCATOR_FIELDS = ['group', 'attribute', 'username'] as const;

const STANDARD_ATTRIBUTES = (
  'address birthdate email family_name gender given_name locale middle_name name nickname phone_number picture ' +
  'preferred_username profile sub website zoneinfo'
).split(' ');

const READS = ['ListUsers', 'ListUsersInGroup', 'ListGroups', 'AdminGetUser', 'AdminListGroupsForUser'];
const CHANGES = [
  'AdminDeleteUser',
  'AdminRemoveUserFromGroup',
  'DeleteGroup',
  'AdminUserGlobalSignOut',
  'AdminDisableUser',
  'AdminEnableUser',
];

/** Whether Cognito could have a user or a group of this name. */
export function isLegalName(name: string): boolean {
  return /^[\p{L}\p{M}\p{S}\p{N}\p{P}]{1,128}$/u.test(name);
}

/** What starts the name of each finding in the pool. */
export function storeOf({ userPool }: CognitoConfig): string {
  return `cognito:${userPool}`;
}

/** A pool's id starts with its Region. A CDK token's stand-in does not. */
function regionOf({ userPool, region }: CognitoConfig): string | undefined {
  return /^(.+)_/.exec(userPool)?.[1] ?? region;
}

export function locatorOf(config: CognitoConfig): Locator {
  const { group, attribute, value = '{tenant}', username } = config;
  const [match, store] = ['exact' as const, storeOf(config)];
  if (group) return { field: 'group', template: group, match, space: `${store}:group` };
  if (username) return { field: 'username', template: username, match, space: `${store}:username` };
  return { field: 'value', template: value, match, space: `${store}:attribute:${attribute}` };
}

/** The resources of one pool, by name. */
export function inPool(
  config: CognitoConfig,
  peers: Readonly<Record<string, CognitoConfig>>,
): [string, CognitoConfig][] {
  return Object.entries(peers).filter(([, peer]) => peer.userPool === config.userPool);
}

function locatorProblems(config: CognitoConfig): ConfigProblem[] {
  const { attribute } = config;
  const [first, ...others] = LOCATOR_FIELDS.filter((field) => config[field]);
  const found = others.map(
    (field): ConfigProblem => ({ field, message: `cannot be used with ${first}. Give each a resource of its own` }),
  );
  if (!first) {
    found.push({
      field: 'userPool',
      message: "needs one of group, attribute and username, to say which users are a tenant's",
    });
  }
  if (config.value && !attribute) found.push({ field: 'value', message: 'goes only with attribute. Remove it' });
  if (attribute && !STANDARD_ATTRIBUTES.includes(attribute) && !/^(dev:)?custom:[^\s{}]+$/.test(attribute)) {
    const example = /^[\w-]+$/.test(attribute) ? attribute : 'tenantId';
    found.push({
      field: 'attribute',
      message: `must be a standard attribute, or start with custom: as in custom:${example}`,
    });
  }
  for (const field of ['group', 'username'] as const) {
    if (parseTemplate(config[field] ?? '').some((part) => part.type === 'literal' && !isLegalName(part.text))) {
      found.push({ field, message: 'can match nothing: a name in Cognito has no spaces, and at most 128 characters' });
    }
  }
  return found;
}

function problems(config: CognitoConfig, peers: Readonly<Record<string, CognitoConfig>>): ConfigProblem[] {
  const found = locatorProblems(config);
  if (config.region && config.region !== regionOf(config)) {
    found.push({
      field: 'region',
      message: `is not the Region that starts the pool's id, ${regionOf(config)}. Remove it`,
    });
  }
  const [retained] = inPool(config, peers).filter(([, { retain }]) => retain && retain.for !== config.retain?.for);
  if (retained) {
    const message = `also holds ${retained[0]}, whose retained users this resource could delete early. Give both the same retain`;
    found.push({ field: 'userPool', message });
  }
  return found;
}

/** One session serves every resource of the pool, so these do not depend on the locator. */
function statements({ userPool }: CognitoConfig, request: GrantRequest): Statement[] {
  const actions = request.access === 'erase' ? [...READS, ...CHANGES] : READS;
  return [
    {
      actions: actions.map((action) => `cognito-idp:${action}`),
      resources: [`${arnPrefix('cognito-idp', request)}:userpool/${userPool}`],
    },
  ];
}

export const cognitoKind: Kind<CognitoConfig> = {
  schema: z.strictObject({
    kind: z.literal('cognito'),
    userPool: z
      .string()
      .regex(
        /^(?:[a-z]{2,4}(?:-[a-z]+)+-\d+_[0-9A-Za-z]+|cdk-token-\d{5})$/,
        'must be the id of a user pool, such as eu-west-1_AbC123xyz, and not its name or its ARN',
      ),
    group: textField.optional(),
    attribute: textField.optional(),
    value: textField.optional(),
    username: textField.optional(),
    ...commonFields,
  }),
  descriptions: {
    userPool: 'The id of the user pool. Give one of group, attribute and username.',
    group: `The group that holds the tenant's users. It is deleted once it is empty. ${TEMPLATE_HELP}`,
    attribute: 'The attribute that names the tenant, such as custom:tenantId. It needs a listing of the whole pool.',
    value: `What the attribute equals; by default {tenant}. ${TEMPLATE_HELP}`,
    username: `A user's name or sub, usually a link such as {users.cognito_sub}. ${TEMPLATE_HELP}`,
  },
  tokenForms: { userPool: 'name' },
  plainWords: { data: 'Sign-in accounts', stores: 'Sign-in directories' },
  defaultRate: CHANGES_PER_SECOND,
  reads: { perSecond: READS_PER_SECOND, unit: 'requests' },
  sharesItems: true,
  signIn: true,
  problems,
  locators: (config) => [locatorOf(config)],
  isInStore: (config, _test, store) => store === storeOf(config),
  identity(config) {
    const { field, template } = locatorOf(config);
    return { userPool: config.userPool, by: config.attribute ?? field, template: parseTemplate(template) };
  },
  sourceTable: ({ userPool }) => ({ userPool }),
  connection: ({ userPool, roleArn, verifyRoleArn }) => ({ userPool, roleArn, verifyRoleArn }),
  scanScope: ({ userPool }) => ({ userPool }),
  idFields: (config) => (config.attribute ? [{ name: config.attribute, template: locatorOf(config).template }] : []),
  places(config) {
    const { userPool, attribute, roleArn, verifyRoleArn } = config;
    const { field, template } = locatorOf(config);
    const location = `cognito://${userPool} where ${attribute ?? `the ${field}`} is ${template}`;
    return [{ location, region: regionOf(config), roleArn, verifyRoleArn }];
  },
  // Cognito takes no backups, and AWS Backup does not cover it.
  backups: () => ({ kinds: [] }),
  statements,
  isolation: () => ({
    enforcedBy: 'query',
    detail: 'IAM narrows the session to the pool, and no further. Each user is read again just before it is deleted.',
  }),
};
