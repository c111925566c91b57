import { type CloudFormationClient, ValidateTemplateCommand } from '@aws-sdk/client-cloudformation';
import { CliError } from '../errors.js';
import { type AppStack, readJson, type Template } from './assembly.js';
import { LOCAL_CONTEXT } from './synthesize.js';

const UNRECOGNIZED = /Unrecognized resource types: \[(.*)\]/;

/** The emulator is asked, so that no list of its types is kept here. */
async function unknownAmong(client: CloudFormationClient, types: string[], signal?: AbortSignal): Promise<string[]> {
  const Resources = Object.fromEntries(types.map((Type, n) => [`R${n}`, { Type }]));
  try {
    await client.send(new ValidateTemplateCommand({ TemplateBody: JSON.stringify({ Resources }) }), {
      abortSignal: signal,
    });
    return [];
  } catch (error) {
    const list = UNRECOGNIZED.exec((error as Error).message)?.[1];
    if (list === undefined) throw error;
    return list.split(', ');
  }
}

/** Names all that the emulator cannot create, before any stack is deployed. */
export async function requireSupported(
  client: CloudFormationClient,
  stacks: readonly AppStack[],
  signal?: AbortSignal,
): Promise<void> {
  const resources = stacks.flatMap(({ id: stack, templates }) =>
    templates
      .flatMap((path) => Object.entries(readJson<Template>(path).Resources ?? {}))
      // Only the deployment knows whether a condition holds.
      .filter(([, { Condition }]) => Condition === undefined)
      .map(([id, { Type, Metadata }]) => ({ type: Type, place: Metadata?.['aws:cdk:path'] ?? `${stack}/${id}` })),
  );
  const unknown = await unknownAmong(client, [...new Set(resources.map(({ type }) => type))], signal);
  const lacking = [
    ...resources.filter(({ type }) => unknown.includes(type)).map(({ type, place }) => `  ${type}, at ${place}`),
    ...stacks.filter(({ hasImages }) => hasImages).map(({ id }) => `  a container image, in ${id}`),
  ];
  if (lacking.length === 0) return;
  throw new CliError(
    [
      'The emulator cannot create:',
      ...lacking,
      `Choose other stacks with --stack NAME, or leave these out when node.tryGetContext('${LOCAL_CONTEXT}') is true.`,
    ].join('\n'),
  );
}
