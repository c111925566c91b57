import { tokenFinder } from '../coverage/tokens.js';
import type { CommonConfig, Locator } from '../kind.js';
import { kindOf } from '../kinds.js';
import { fitsAnyTenant } from '../shared/key-shapes.js';
import { fitsSubject } from '../shared/ownership.js';
import { linkIn } from '../shared/template.js';
import { addressesIn, leadTo } from './addresses.js';
import type { Context } from './service.js';

/** An AWS resource, as CloudFormation knows it. */
export interface Physical {
  readonly type: string;
  readonly physicalId: string;
}

/** The kind of resource that can erase each type, and the fields in which it names one whole. */
export const ERASED_BY: Readonly<Record<string, readonly [kind: string, ...fields: string[]]>> = {
  'AWS::DynamoDB::Table': ['dynamodb', 'table'],
  'AWS::DynamoDB::GlobalTable': ['dynamodb', 'table'],
  'AWS::S3::Bucket': ['s3', 'bucket'],
  'AWS::Logs::LogGroup': ['log-groups', 'name', 'prefix'],
  'AWS::SSM::Parameter': ['parameters', 'name', 'prefix'],
  'AWS::SecretsManager::Secret': ['secrets', 'name', 'prefix'],
};

/** The catalog's resources of the kind that erases this type, in the stack's account and Region. */
function resourcesFor({ type }: Physical, { resources, place, home }: Context): [string, CommonConfig][] {
  const whereIs = ({ region = home.region, roleArn }: Partial<CommonConfig>): string =>
    `${region} ${roleArn?.split(':')[4] ?? home.account}`;
  const isBeside = (config: CommonConfig): boolean =>
    kindOf(config)
      .places(config)
      .some((each) => whereIs(each) === whereIs(place));
  // A bucket's name is global.
  return Object.entries(resources).filter(
    ([, config]) => config.kind === ERASED_BY[type]?.[0] && (config.kind === 's3' || isBeside(config)),
  );
}

/** Those of them that erase it whole for some tenant, by a locator that passes the test. */
function erasing(held: Physical, context: Context, test: (locator: Locator) => boolean): [string, CommonConfig][] {
  const [, ...fields] = ERASED_BY[held.type] ?? [];
  return resourcesFor(held, context).filter(([, config]) =>
    kindOf(config)
      .locators(config)
      .some((each) => fields.includes(each.field.replace(/.*\./, '')) && !linkIn(each.template) && test(each)),
  );
}

/** The catalog's resources that erase all of it for this tenant. */
export function coversOf(held: Physical, context: Context): [string, CommonConfig][] {
  return erasing(held, context, (locator) => fitsSubject(locator, context.subject)(held.physicalId));
}

function isPooled(held: Physical, context: Context): boolean {
  const { type, physicalId } = held;
  const isNamed = ([, config]: [string, CommonConfig]): boolean =>
    kindOf(config)
      .places(config)
      .map((place) => kindOf(config).backups(config, place).of)
      .some((of) => of && 'name' in of && of.name === physicalId);
  return (
    resourcesFor(held, context).some(isNamed) || leadTo(addressesIn(Object.values(context.resources)), type, physicalId)
  );
}

/** Why it must not go with the tenant's stack, and the fix. It follows the word "which". */
export function reasonToKeep(held: Physical, context: Context): string | undefined {
  const { spared, config, subject, tenantIds, isDeclared } = context;
  const { type, physicalId } = held;
  const covers = coversOf(held, context);
  const [keeper] = covers.find(([name, { retain }]) => spared.includes(name) || (retain && !config.retain)) ?? [];
  if (keeper) return `${keeper} must keep. Give that a DeletionPolicy of Retain, or retain the stack too`;

  const move = 'Move that to another stack, or give it a DeletionPolicy of Retain';
  if (isPooled(held, context)) return `the catalog names for every tenant. ${move}`;
  const name = ERASED_BY[type] && `${ERASED_BY[type][0]}:${physicalId}`;
  if (name && (isDeclared(name) || isDeclared(`${name}:`))) return `noTenantData declares. ${move}`;

  // In the stack of `acme`, `orders-acme-audit` is not taken for the table of a tenant `acme-audit`.
  const ids = [subject.tenantId, ...Object.values(subject.aliases)];
  if (covers.length > 0 || ids.some((id) => tokenFinder(id)(physicalId).length > 0)) return undefined;
  const [[rival] = []] = erasing(held, context, (locator) => fitsAnyTenant(locator, tenantIds)(physicalId));
  return rival && `${rival} gives to a different tenant. ${move}`;
}
