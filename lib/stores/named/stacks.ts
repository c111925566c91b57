import {
  CloudFormationClient,
  DeleteStackCommand,
  DescribeStacksCommand,
  ListStacksCommand,
  type Stack,
  StackStatus,
} from '@aws-sdk/client-cloudformation';
import { Fault } from '../../core/errors.js';
import { withStoreNames } from '../../core/store-names.js';
import type { Context, Listing, Named, Service } from './service.js';
import { type Content, contentsOf, dangerIn, retainedIn } from './stack-contents.js';

const EXISTING = Object.values(StackStatus).filter((status) => status !== 'DELETE_COMPLETE');
const HAVE_RESOURCES = Object.values(StackStatus).filter((status) => status !== 'REVIEW_IN_PROGRESS');

function namedAs({ StackName: name = '', StackId: arn, StackStatus, LastUpdatedTime }: Partial<Stack>): Named {
  const isSettled = !StackStatus?.endsWith('_IN_PROGRESS');
  return { name, arn, revision: isSettled ? `${StackStatus} ${LastUpdatedTime?.getTime()}` : undefined };
}

export function stacksService(context: Context): Service {
  const client = new CloudFormationClient({ ...context.aws });

  const read = new Map<string, { readonly revision?: string; readonly contents: Content[] }>();

  /** A survey needs a stack's contents twice, and a template can be a megabyte. */
  async function contentsOnce({ arn = '', revision }: Named, signal: AbortSignal): Promise<Content[]> {
    const known = read.get(arn);
    if (revision && known?.revision === revision) return known.contents;
    const contents = await contentsOf(client, arn, signal);
    read.set(arn, { revision, contents });
    return contents;
  }

  async function listStacks(
    StackStatusFilter: StackStatus[],
    NextToken: string | undefined,
    abortSignal: AbortSignal,
  ): Promise<Listing> {
    const reply = await client.send(new ListStacksCommand({ NextToken, StackStatusFilter }), { abortSignal });
    // A nested stack is named after its parent, and goes with it.
    const stacks = (reply.StackSummaries ?? []).filter(({ ParentId }) => !ParentId);
    return { items: stacks.map(namedAs), next: reply.NextToken };
  }

  async function find(StackName: string, abortSignal: AbortSignal): Promise<Stack | undefined> {
    const reply = await client.send(new DescribeStacksCommand({ StackName }), { abortSignal }).catch((error: Error) => {
      // CloudFormation has no code of its own for this.
      if (error.name === 'ValidationError' && /does not exist/.test(error.message)) return undefined;
      throw error;
    });
    return reply?.Stacks?.find(({ StackStatus }) => StackStatus !== 'DELETE_COMPLETE');
  }

  async function problemOf(stack: Stack, signal: AbortSignal): Promise<string | undefined> {
    if (stack.ParentId) return 'is nested in another, and goes only with that. Correct name in the catalog';
    if (stack.EnableTerminationProtection)
      return 'has termination protection, which Closeout never switches off. Switch it off';
    // One that only has a change set has no template yet.
    if (stack.StackStatus === 'REVIEW_IN_PROGRESS') return undefined;
    return dangerIn(await contentsOnce(namedAs(stack), signal), context);
  }

  return {
    middlewareStack: client.middlewareStack as Service['middlewareStack'],
    list: (_start, token, signal) => listStacks(EXISTING, token, signal),
    async describe(name, signal) {
      const stack = /^[A-Za-z].{0,127}$/.test(name) ? await find(name, signal) : undefined;
      return stack?.StackName === name
        ? { name, arn: stack.StackId, problem: await problemOf(stack, signal) }
        : undefined;
    },
    async remove({ arn = '' }, abortSignal) {
      const stack = await find(arn, abortSignal);
      if (!stack) return false;
      if (/(?<!^DELETE|^REVIEW)_IN_PROGRESS$/.test(stack.StackStatus ?? '')) {
        throw new Fault('unavailable', `The stack of ${context.name} is being changed.`);
      }
      const input = { StackName: stack.StackId, RoleARN: context.config.serviceRoleArn };
      await client.send(new DeleteStackCommand(input), { abortSignal });
      return true;
    },
    async hasGone(arn, signal) {
      const stack = await find(arn, signal);
      if (!stack || stack.StackStatus === 'DELETE_IN_PROGRESS') return !stack;
      const failed = (await contentsOf(client, arn, signal)).filter(({ hasFailed }) => hasFailed);
      const what = failed.slice(0, 5).map(({ path, type }) => `${path} (${type})`);
      const cause =
        what.length > 0
          ? `could not delete ${what.join(', ')}`
          : 'was not deleted, as when another imports its outputs';
      const role = stack.RoleARN ? '' : ' It has no service role, so give the resource a serviceRoleArn.';
      const message = `The stack of ${context.name} ${cause}.${role} A bucket must be emptied first: give it a resource of its own. See the stack's events, then resume.`;
      throw new Fault('refused', withStoreNames(message));
    },
    retention: {
      // Deleted stacks count too, since what they retained is still there.
      list: (_start, token, signal) => listStacks(HAVE_RESOURCES, token, signal),
      findingsOf: async (stack, signal) => retainedIn(await contentsOnce(stack, signal), context),
    },
    close: () => client.destroy(),
  };
}
