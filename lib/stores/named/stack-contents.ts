import {
  type CloudFormationClient,
  GetTemplateCommand,
  paginateListStackResources,
  type StackResourceSummary,
} from '@aws-sdk/client-cloudformation';
import { parse } from 'yaml';
import type { CommonConfig } from '../kind.js';
import { kindOf } from '../kinds.js';
import { fitsSubject } from '../shared/ownership.js';
import { linkIn } from '../shared/template.js';
import type { Drift } from '../store.js';
import { isNamedInCatalog } from './selection.js';
import type { Context } from './service.js';

interface Definition {
  readonly DeletionPolicy?: unknown;
  readonly Properties?: Readonly<Record<string, unknown>>;
}

/** One resource of a stack, or of a stack that is nested in it. */
export interface Content {
  /** Its logical id, after those of the stacks that it is nested in. */
  readonly path: string;
  readonly type: string;
  readonly physicalId: string;
  readonly hasFailed: boolean;
  /** What outlives the stack: the resource itself, or a copy that AWS takes of it. */
  readonly leaves?: 'itself' | 'a snapshot' | 'a backup';
}

/** The kind of resource that can erase each type, and the fields in which it names one whole. */
const ERASED_BY: Readonly<Record<string, readonly [kind: string, ...fields: string[]]>> = {
  'AWS::DynamoDB::Table': ['dynamodb', 'table'],
  'AWS::DynamoDB::GlobalTable': ['dynamodb', 'table'],
  'AWS::S3::Bucket': ['s3', 'bucket'],
  'AWS::Logs::LogGroup': ['log-groups', 'name', 'prefix'],
  'AWS::SSM::Parameter': ['parameters', 'name', 'prefix'],
  'AWS::SecretsManager::Secret': ['secrets', 'name', 'prefix'],
};

function leftBy(type: string, { DeletionPolicy, Properties = {} }: Definition): Content['leaves'] {
  const isDatabase =
    type === 'AWS::RDS::DBCluster' || (type === 'AWS::RDS::DBInstance' && !Properties.DBClusterIdentifier);
  const policy = DeletionPolicy ?? (isDatabase ? 'Snapshot' : 'Delete');
  // A policy may be an expression, which is taken to retain.
  if (policy !== 'Delete') return policy === 'Snapshot' ? 'a snapshot' : 'itself';
  return /"PointInTimeRecoveryEnabled":(?!"?false)/.test(JSON.stringify(Properties)) ? 'a backup' : undefined;
}

/** By a stack's ARN, CloudFormation answers for 90 days after the stack was deleted. */
export async function contentsOf(
  client: CloudFormationClient,
  StackName: string,
  abortSignal: AbortSignal,
  within = '',
): Promise<Content[]> {
  const template = await client.send(new GetTemplateCommand({ StackName, TemplateStage: 'Processed' }), {
    abortSignal,
  });
  const definitions: Readonly<Record<string, Definition>> =
    parse(template.TemplateBody ?? '', { logLevel: 'silent', uniqueKeys: false })?.Resources ?? {};
  const summaries: StackResourceSummary[] = [];
  for await (const page of paginateListStackResources({ client }, { StackName }, { abortSignal })) {
    summaries.push(...(page.StackResourceSummaries ?? []));
  }
  const contents: Content[] = [];
  for (const { LogicalResourceId: id = '', ResourceType: type = '', PhysicalResourceId, ResourceStatus } of summaries) {
    if (!PhysicalResourceId) continue;
    const leaves = ResourceStatus === 'DELETE_SKIPPED' ? 'itself' : leftBy(type, definitions[id] ?? {});
    const physicalId = PhysicalResourceId.replace(/^arn:[^/]*?:secret:(.+)-\w{6}$/, '$1');
    contents.push({ path: within + id, type, physicalId, hasFailed: ResourceStatus === 'DELETE_FAILED', leaves });
    if (type === 'AWS::CloudFormation::Stack' && !leaves) {
      contents.push(...(await contentsOf(client, PhysicalResourceId, abortSignal, `${within}${id}/`)));
    }
  }
  return contents;
}

/** The catalog's resource that erases all of it for this tenant. */
function coverOf(
  { type, physicalId }: Content,
  { resources, subject, config }: Context,
): [string, CommonConfig] | undefined {
  const [kind, ...fields] = ERASED_BY[type] ?? [];
  return Object.entries(resources).find(
    ([, each]) =>
      each.kind === kind &&
      each.region === config.region &&
      kindOf(each)
        .locators(each)
        .some((it) => fields.includes(it.field) && !linkIn(it.template) && fitsSubject(it, subject)(physicalId)),
  );
}

/** Why deleting the stack would take data that is not the tenant's, or that must be kept. */
export function dangerIn(contents: readonly Content[], context: Context): string | undefined {
  const { spared, config } = context;
  for (const content of contents.filter(({ leaves }) => leaves !== 'itself')) {
    if (content.type.startsWith('Custom::Closeout')) return 'holds Closeout itself. Correct name in the catalog';
    const [name, cover] = coverOf(content, context) ?? [];
    if (name && (spared.includes(name) || (cover?.retain && !config.retain))) {
      return `would delete ${content.path}, which ${name} must keep. Give that a DeletionPolicy of Retain, or retain the stack too`;
    }
    const isStore = /^AWS::(DynamoDB::\w*Table|S3::Bucket|Cognito::UserPool|SecretsManager::Secret)$/.test(
      content.type,
    );
    if (isStore && !name && isNamedInCatalog(content.physicalId, context)) {
      return `would delete ${content.path}, which the catalog names for every tenant. Move that to another stack`;
    }
  }
  return undefined;
}

/** What would outlive the stack, and is neither erased by another resource nor declared. */
export function retainedIn(contents: readonly Content[], context: Context): Drift[] {
  return contents.flatMap((content): Drift[] => {
    const { path, type, physicalId, leaves } = content;
    const match = `stack:retained:${path}`;
    if (!leaves || coverOf(content, context) || context.isDeclared(match)) return [];
    const [kind, field] = ERASED_BY[type] ?? [];
    const id = context.subject.tenantId;
    const isTemplate = kind && field && physicalId.includes(id);
    const fix = leaves === 'itself' ? 'change its DeletionPolicy to Delete' : 'stop that';
    const what = leaves === 'itself' ? `${path} (${type})` : `${leaves} of ${path} (${type})`;
    return [
      {
        match,
        why: `Deleting the stack of ${context.name} leaves ${what}. ${kind ? 'Add a resource for it, or' : 'Before the job,'} ${fix}. If it holds no tenant's data, declare it in noTenantData.`,
        examples: [physicalId.slice(0, 200)],
        suggestion: isTemplate ? { kind, [field]: physicalId.replace(id, '{tenant}') } : undefined,
        uncatalogued: true,
      },
    ];
  });
}
