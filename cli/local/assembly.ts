// Reads a cloud assembly: the folder of templates and assets that a CDK app writes.
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { CliError, misuse } from '../errors.js';
import { EMULATOR_REGION } from '../loopback.js';

interface Artifact {
  readonly type: string;
  readonly environment?: string;
  readonly displayName?: string;
  readonly dependencies?: readonly string[];
  readonly properties?: Readonly<Record<string, string | undefined>>;
}

interface Manifest {
  readonly artifacts?: Readonly<Record<string, Artifact>>;
  readonly missing?: readonly { readonly key: string }[];
}

interface Assets {
  readonly files?: Readonly<Record<string, { readonly source: { readonly path?: string } }>>;
  readonly dockerImages?: object;
}

export interface Resource {
  readonly Type: string;
  readonly Condition?: string;
  readonly Metadata?: { readonly 'aws:cdk:path'?: string };
  readonly Properties?: Record<string, unknown>;
  DependsOn?: string | string[];
}

export interface Template {
  readonly Resources?: Record<string, Resource>;
  Outputs?: Record<string, unknown>;
}

export interface AppStack {
  /** What `cdk ls` calls it, such as `Prod/Api`. */
  readonly id: string;
  /** What CloudFormation calls it. */
  readonly name: string;
  readonly account: string | undefined;
  readonly region: string;
  /** Of the bootstrap stack that it expects. */
  readonly qualifier: string;
  /** The ids of the stacks that it needs. */
  readonly needs: readonly string[];
  /** The paths of its template, and of its nested stacks'. */
  readonly templates: readonly string[];
  /** The paths of every JSON file that describes it: those, its manifests, and assets such as the catalog. */
  readonly files: readonly string[];
  readonly hasImages: boolean;
}

export const DEFAULT_QUALIFIER = 'hnb659fds';

export function readJson<Shape>(path: string): Shape {
  return JSON.parse(readFileSync(path, 'utf8'));
}

function stacksIn(folder: string): AppStack[] {
  const manifest = join(folder, 'manifest.json');
  const { artifacts = {} } = readJson<Manifest>(manifest);
  return Object.entries(artifacts).flatMap(([key, { type, environment = '', properties = {}, ...artifact }]) => {
    if (type === 'cdk:cloud-assembly') return stacksIn(join(folder, properties.directoryName ?? key));
    if (type !== 'aws:cloudformation:stack') return [];

    const needed = (wanted: string): string[] =>
      (artifact.dependencies ?? []).filter((other) => artifacts[other]?.type === wanted);
    const assetLists = needed('cdk:asset-manifest').map((list) => join(folder, `${artifacts[list]?.properties?.file}`));
    const assets = assetLists.map((list) => readJson<Assets>(list));
    const sources = assets.flatMap(({ files = {} }) => Object.values(files).flatMap(({ source }) => source.path ?? []));
    // With asset staging off, a source is the user's own file, which must not be changed.
    const own = [...new Set([`${properties.templateFile}`, ...sources].map((path) => resolve(folder, path)))].filter(
      (path) => path.endsWith('.json') && !sources.includes(path),
    );
    const [account, region] = environment.replace('aws://', '').split('/');
    const qualifier = /^\/cdk-bootstrap\/([\w-]+)\/version$/.exec(properties.bootstrapStackVersionSsmParameter ?? '');
    return {
      id: artifact.displayName ?? key,
      name: properties.stackName ?? key,
      account: /^\d{12}$/.test(account ?? '') ? account : undefined,
      region: region && region !== 'unknown-region' ? region : EMULATOR_REGION,
      qualifier: qualifier?.[1] ?? DEFAULT_QUALIFIER,
      needs: needed(type).map((other) => artifacts[other]?.displayName ?? other),
      templates: own.filter((path) => path.endsWith('.template.json')),
      files: [manifest, ...assetLists, ...own],
      hasImages: assets.some(({ dockerImages = {} }) => Object.keys(dockerImages).length > 0),
    };
  });
}

/** The stacks that `chosen` names and those that they need, or all. The name of a stage chooses its stacks. */
export function readStacks(folder: string, chosen: readonly string[] = []): AppStack[] {
  const { missing = [] } = readJson<Manifest>(join(folder, 'manifest.json'));
  if (missing.length > 0) {
    throw new CliError(
      [
        'The app looks up values in an AWS account, and local mode reaches none:',
        ...new Set(missing.map(({ key }) => `  ${key}`)),
        'Save each under that key in cdk.context.json. If the stack names its account and Region, `cdk synth` does that.',
      ].join('\n'),
    );
  }
  const all = stacksIn(folder);
  if (chosen.length === 0) return all;

  const wanted = new Set(
    chosen.flatMap((name) => {
      const found = all.filter((stack) => stack.name === name || `${stack.id}/`.startsWith(`${name}/`));
      if (found.length > 0) return found;
      throw misuse(`The app has no stack "${name}". It has: ${all.map(({ id }) => id).join(', ')}.`);
    }),
  );
  for (const { needs } of wanted) for (const other of all) if (needs.includes(other.id)) wanted.add(other);
  return [...wanted];
}
