import type { CommonConfig, ConfigProblem, Way } from '../stores/kind.js';
import { KINDS, kindOf } from '../stores/kinds.js';
import type { LinkSource } from '../stores/links.js';
import { dependantsOf, type Linkables, reachedFrom, sourceOf } from './links.js';
import { likelyFix } from './placeholders.js';
import { linkableOf } from './resolve.js';
import { closest, MAX_SUGGESTIONS } from './suggest.js';

export interface ResourceProblem extends ConfigProblem {
  readonly resource: string;
}

const SOURCE_KINDS = Object.entries(KINDS)
  .filter(([, kind]) => kind.sourceTable)
  .map(([name]) => name);

function unknownSource({ resource, field }: LinkSource, guess: string | undefined): string {
  const fix = guess ? `did you mean {${guess}.${field}}?` : (likelyFix(resource) ?? 'add that resource');
  return (
    `{${resource}.${field}} is a link, but no resource is named ${resource}; ${fix.replace(/[^?]$/, '$&.')} ` +
    `If the braces are part of the key, write {${resource}\\.${field}}, in single quotes in YAML`
  );
}

/** Resources whose every chain of links ends in a loop, so that no value could ever be collected for them. */
function untied(linkables: Linkables): string[] {
  // A source that is missing or faulty has a problem of its own.
  const isStart = (way: Way): boolean => {
    const source = sourceOf(way);
    return !source || !linkables.get(source.resource)?.ways.length;
  };
  const starts = [...linkables].filter(([, { ways }]) => ways.length === 0 || ways.some(isStart));
  const tied = reachedFrom(
    starts.map(([name]) => name),
    dependantsOf(linkables, () => true),
  );
  return [...linkables.keys()].filter((name) => !tied.has(name));
}

/** Each round collects again, so a value that `set` wrote would be taken for one of the tenant's. */
function overwrittenSources(configs: ReadonlyMap<string, CommonConfig>, linkables: Linkables): ResourceProblem[] {
  const keyOf = (resource: string, field: string): string => JSON.stringify([linkables.get(resource)?.table, field]);
  const linked = new Map<string, string>();
  for (const source of [...linkables.values()].flatMap(({ ways }) => ways.map(sourceOf))) {
    if (!source?.field || linkables.get(source.resource)?.keepsItems) continue;
    linked.set(keyOf(source.resource, source.field), `{${source.resource}.${source.field}}`);
  }
  return [...configs].flatMap(([resource, config]) =>
    Object.entries(kindOf(config).overwrites?.(config) ?? {}).flatMap(([field, value]) => {
      const link = value !== null && value !== '' && linked.get(keyOf(resource, field));
      const message = `gives ${field} a value that ${link} would then collect as the tenant's; set it to null`;
      return link ? [{ resource, field: 'set', message }] : [];
    }),
  );
}

/** `names` are those of all resources, and `configs` holds those that could be read. */
export function linkProblems(
  configs: ReadonlyMap<string, CommonConfig>,
  names: ReadonlySet<string>,
): ResourceProblem[] {
  const linkables = new Map([...configs].map(([name, config]) => [name, linkableOf(config)]));
  let suggestions = 0;

  function problem(source: LinkSource): string | undefined {
    const { resource, field } = source;
    const linkable = linkables.get(resource);
    if (linkable?.keepsItems) {
      const config = configs.get(resource) as CommonConfig;
      const key = kindOf(config).removesMember?.(config) ? 'member' : 'set';
      return `cannot follow ${resource}, which has ${key} and so does not say whose its items are; name a resource without ${key}`;
    }
    // A kind checks the rest of its own `through`.
    if (field === undefined) return undefined;
    if (!names.has(resource)) {
      return unknownSource(source, suggestions++ < MAX_SUGGESTIONS ? closest(resource, configs.keys()) : undefined);
    }
    if (!linkable || linkable.table) return undefined;
    const config = configs.get(resource) as CommonConfig;
    const { kind } = config;
    if (kindOf(config).sourceTable) return `cannot link to ${resource}, which has no table; name a resource with one`;
    return `cannot link to ${resource}, which is of kind ${kind}; a link's source must be of kind ${SOURCE_KINDS.join(' or ')}`;
  }

  const ofSources = [...linkables].flatMap(([resource, { ways }]) =>
    // Replicas repeat their original's locator.
    [...new Map(ways.map((way) => [way.field, sourceOf(way)]))].flatMap(([field, source]) => {
      const message = source && problem(source);
      return message ? [{ resource, field, message }] : [];
    }),
  );
  const ofLoops = untied(linkables).map((resource) => ({
    resource,
    field: linkables.get(resource)?.ways[0]?.field ?? 'kind',
    message:
      'leads only into a loop of links, so it would find nothing; give one resource of the loop a way that holds ' +
      '{tenant} or {alias.NAME}, with anyOf if it needs both',
  }));
  return [...ofSources, ...ofLoops, ...overwrittenSources(configs, linkables)];
}
