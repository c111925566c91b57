import { Lazy } from 'aws-cdk-lib';
import { Grant, type IGrantable } from 'aws-cdk-lib/aws-iam';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import type { Policy } from '../../lib/catalog/catalog.js';
import { ANY_CASE, GUARD_ENV } from '../../lib/tenants/guard-environment.js';
import { tenantKey } from '../../lib/tenants/records.js';
import type { State } from './state.js';

/** What `TenantGuard` needs. The policy is known only once the catalog is complete. */
export class GuardAccess {
  readonly environment: Readonly<Record<string, string>>;
  private readonly state: State;

  constructor(state: State, policy: () => Policy | undefined) {
    this.state = state;
    this.environment = {
      [GUARD_ENV.table]: state.table.tableName,
      [GUARD_ENV.referenceKey]: state.referenceKey.keyArn,
      [GUARD_ENV.freezeWaitMs]: Lazy.uncachedString({ produce: () => policy()?.freezeWaitMs.toString() }),
      [GUARD_ENV.tenantIds]: Lazy.uncachedString({
        produce: () => policy()?.tenantIds.concat(policy()?.foldsIds ? ANY_CASE : ''),
      }),
    };
  }

  grant(grantee: IGrantable & Partial<Pick<LambdaFunction, 'addEnvironment'>>): Grant {
    for (const [name, value] of Object.entries(this.environment)) grantee.addEnvironment?.(name, value);
    return Grant.addToPrincipal({
      grantee,
      actions: ['dynamodb:GetItem', 'dynamodb:ConditionCheckItem'],
      resourceArns: [this.state.table.tableArn],
      conditions: { 'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': [tenantKey('*').pk] } },
    }).combine(this.state.referenceKey.grant(grantee, 'kms:GenerateMac'));
  }
}
