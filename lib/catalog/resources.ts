import type { TenantIdFormat } from '../core/tenant-id.js';
import { type CommonConfig, commonFields, type Kind } from '../stores/kind.js';
import { KINDS, kindOf, waysInto } from '../stores/kinds.js';
import { testsOf } from '../stores/shared/key-tests.js';
import { type Checked, checkFields, isMapping, type Mapping, without, wrongType } from './fields.js';
import { linkProblems, type ResourceProblem } from './link-problems.js';
import { locatorProblems } from './locators.js';
import { orderOf } from './order.js';
import { strayPlaceholders } from './placeholders.js';
import { type CatalogProblem, type Path, quote } from './problems.js';
import { closest, MAX_SUGGESTIONS, suggest } from './suggest.js';

type Configs = ReadonlyMap<string, CommonConfig>;

/** The depth of `resources.NAME.anyOf[0].where`. */
const MAX_FIELD_DEPTH = 5;

/** A kind names a field with dots, as in `replicas.0.bucket`. */
function pathOf(name: string, field?: string): Path {
  const steps = field?.split('.').map((step) => (/^\d+$/.test(step) ? Number(step) : step));
  return ['resources', name, ...(steps ?? [])];
}

function withPath({ resource, field, message }: ResourceProblem): CatalogProblem {
  return { path: pathOf(resource, field), message };
}

/** Names go into table keys, construct ids, URLs and the keys of plain objects. */
export function nameProblem(name: string): string | undefined {
  if (!/^[A-Za-z][\w-]{0,63}$/.test(name))
    return 'needs a name of 1 to 64 letters, digits, _ or -, starting with a letter';
  return name in Object.prototype ? 'has a reserved name; choose another' : undefined;
}

function kindProblem(kind: unknown): string {
  const known = Object.keys(KINDS);
  if (typeof kind !== 'string') return `must say what sort of store this is; use one of ${known.join(', ')}`;
  return `${quote(kind)} is not a kind of store; ${suggest(kind, known)}`;
}

/** With problems, it may still have a value: what is left for the cross-checks once the faulty fields are set aside. */
function checkResource(name: string, input: unknown): Checked<CommonConfig> {
  const at = pathOf(name);
  if (!isMapping(input)) return { problems: [{ path: at, message: wrongType('object', input) }] };
  const kinds: [string, Kind<CommonConfig>][] = Object.entries(KINDS);
  const kind = kinds.find(([each]) => each === input.kind)?.[1];
  if (!kind) return { problems: [{ path: [...at, 'kind'], message: kindProblem(input.kind) }] };

  const { value, problems, unknownKeys } = checkFields(kind.schema, input, at);
  if (value) return { value, problems };
  // Only fields that have no bearing on where the data is: without any other, the cross-checks would mislead.
  const faultyCommon = problems.map(({ path }) => path[2]).filter((key) => Object.hasOwn(commonFields, key ?? ''));
  return { value: kind.schema.safeParse(without(input, [...faultyCommon, ...unknownKeys])).data, problems };
}

function roleProblems(name: string, input: unknown): CatalogProblem[] {
  if (!isMapping(input) || (input.roleArn === undefined) === (input.verifyRoleArn === undefined)) return [];
  const message = 'needs both roleArn, which erases, and verifyRoleArn, which only reads; or neither';
  return [{ path: pathOf(name), message }];
}

function kindProblems(inputs: Mapping, configs: Configs, tenantIds: TenantIdFormat): CatalogProblem[] {
  const isUnreadable = (name: string): boolean => Object.hasOwn(inputs, name) && !configs.has(name);
  const peersOf = new Map(
    Object.keys(KINDS).map((kind) => [kind, Object.fromEntries([...configs].filter(([, peer]) => peer.kind === kind))]),
  );
  return [...configs].flatMap(([name, config]) => {
    const kind = kindOf(config);
    // Its kind would call a faulty peer a missing one.
    if (waysInto(config).some((way) => 'through' in way && isUnreadable(way.through))) return [];
    const problems = kind.problems?.(config, peersOf.get(config.kind) ?? {}, tenantIds) ?? [];
    return problems.map(({ field, message }) => ({ path: pathOf(name, field), message }));
  });
}

/** In the fields of its kind that are no locators. */
function placeholderProblems(name: string, config: CommonConfig): CatalogProblem[] {
  const locators = new Set(
    kindOf(config)
      .locators(config)
      .flatMap(testsOf)
      .map(({ field }) => pathOf(name, field).join()),
  );
  const fields = without({ ...config }, Object.keys(commonFields));
  return strayPlaceholders(fields, pathOf(name)).filter(({ path }) => !locators.has(path.join()));
}

/** The schemas leave this key out without a word, which in `where` would widen what is erased. */
function reservedKeyProblems(input: unknown, path: Path): CatalogProblem[] {
  if (typeof input !== 'object' || input === null || path.length > MAX_FIELD_DEPTH) return [];
  if (Object.hasOwn(input, '__proto__') && ['where', 'set'].includes(String(path.at(-1))) && path.length > 2) {
    return [{ path, message: 'cannot name the field __proto__; remove it' }];
  }
  return Object.entries(input).flatMap(([key, item]) =>
    reservedKeyProblems(item, [...path, Array.isArray(input) ? Number(key) : key]),
  );
}

/** Leaves out those of fields that have a problem already, which one fix usually ends too. */
function beyond(known: readonly CatalogProblem[], more: readonly CatalogProblem[]): CatalogProblem[] {
  const blamed = new Set(known.map(({ path }) => path.join()));
  return more.filter(({ path }) => !blamed.has(path.join()));
}

interface Wait {
  readonly waiter: string;
  readonly awaited: string;
  readonly path: Path;
}

/** Read from the input, so that a resource with some other fault still takes part. */
function writtenWaits(waiter: string, input: unknown): Wait[] {
  return ['derivedFrom', 'after'].flatMap((field) => {
    const names: unknown = isMapping(input) && input[field];
    return (Array.isArray(names) ? names : []).flatMap((awaited, position) =>
      typeof awaited === 'string' ? [{ waiter, awaited, path: [...pathOf(waiter), field, position] }] : [],
    );
  });
}

function orderProblems(inputs: Mapping, configs: Configs): CatalogProblem[] {
  const names = Object.keys(inputs);
  const written = names.flatMap((name) => writtenWaits(name, inputs[name]));
  const implied = [...configs].flatMap(([awaited, config]) =>
    (kindOf(config).precedes?.(config) ?? []).map((waiter) => ({ waiter, awaited, path: pathOf(awaited) })),
  );
  const unknown = written
    .filter(({ awaited }) => !Object.hasOwn(inputs, awaited))
    .map(({ awaited, path }, count) => {
      const guess =
        count < MAX_SUGGESTIONS &&
        closest(
          awaited,
          names.filter((name) => !nameProblem(name)),
        );
      const fix = guess ? `did you mean ${guess}?` : 'add it, or remove it here';
      return { path, message: `${quote(awaited)} is not a resource of this catalog; ${fix}` };
    });

  const waitsOf = new Map(names.map((name) => [name, new Map<string, Path>()]));
  for (const { waiter, awaited, path } of [...implied, ...written]) {
    if (waitsOf.has(awaited)) waitsOf.get(waiter)?.set(awaited, path);
  }
  const { cycles } = orderOf(new Map([...waitsOf].map(([name, waits]) => [name, [...waits.keys()]])));
  const circular = cycles.map(([first = '', ...rest]) => ({
    path: waitsOf.get(first)?.get(rest[0] ?? first) ?? pathOf(first),
    message: `makes a cycle, in which each waits for the next: ${[first, ...rest, first].join(' -> ')}; remove one of these waits`,
  }));
  return [...unknown, ...circular];
}

export function checkResources(inputs: Mapping, tenantIds: TenantIdFormat): Required<Checked<Configs>> {
  const configs = new Map<string, CommonConfig>();
  const own = Object.entries(inputs).flatMap(([name, input]) => {
    const { value, problems } = checkResource(name, input);
    if (value) configs.set(name, value);
    const message = nameProblem(name);
    return [
      ...(message ? [{ path: pathOf(name), message }] : []),
      ...problems,
      ...roleProblems(name, input),
      ...reservedKeyProblems(input, pathOf(name)),
    ];
  });
  const names = new Set(Object.keys(inputs));
  // A link's own problem says more than that of the locator around it.
  const ofLinks = linkProblems(configs, names).map(withPath);
  const known = [
    ...own,
    ...kindProblems(inputs, configs, tenantIds),
    ...ofLinks,
    ...beyond(ofLinks, locatorProblems(configs, tenantIds, names).map(withPath)),
    ...orderProblems(inputs, configs),
  ];
  const strays = [...configs].flatMap(([name, config]) => placeholderProblems(name, config));
  return { value: configs, problems: [...known, ...beyond(known, strays)] };
}
