import {
  type CloudFormationClient,
  GetTemplateCommand,
  paginateListStackResources,
  type StackResourceSummary,
} from '@aws-sdk/client-cloudformation';
import { parse } from 'yaml';
import type { Drift } from '../store.js';
import type { Context } from './service.js';
import { coversOf, ERASED_BY, type Physical, reasonToKeep } from './stack-owners.js';

interface Definition {
  readonly DeletionPolicy?: unknown;
  readonly Properties?: Readonly<Record<string, unknown>>;
}

/** One resource of a stack, or of a stack that is nested in it. */
export interface Content extends Physical {
  /** Its logical id, after those of the stacks that it is nested in. */
  readonly path: string;
  readonly hasFailed: boolean;
  /** What outlives the stack: the resource itself, or a copy that AWS takes of it. */
  readonly leaves?: 'itself' | 'a snapshot' | 'a backup';
}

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

/** Why deleting the stack would take data that is not the tenant's, or that must be kept. */
export function dangerIn(contents: readonly Content[], context: Context): string | undefined {
  for (const content of contents.filter(({ leaves }) => leaves !== 'itself')) {
    if (content.type.startsWith('Custom::Closeout')) return 'holds Closeout itself. Correct name in the catalog';
    const why = reasonToKeep(content, context);
    if (why) return `would delete ${content.path}, which ${why}`;
  }
  return undefined;
}

/** What would outlive the stack, and is neither erased by another resource nor declared. */
export function retainedIn(contents: readonly Content[], context: Context): Drift[] {
  return contents.flatMap((content): Drift[] => {
    const { path, type, physicalId, leaves } = content;
    const match = `stack:retained:${path}`;
    if (!leaves || coversOf(content, context).length > 0 || context.isDeclared(match)) return [];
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
