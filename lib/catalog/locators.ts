import { durationMs } from '../core/duration.js';
import type { TenantIdFormat } from '../core/tenant-id.js';
import type { CommonConfig, ConfigProblem, KeyTest, Locator } from '../stores/kind.js';
import { keepsItems, kindOf } from '../stores/kinds.js';
import { areDisjoint } from '../stores/shared/field-values.js';
import { testsOf } from '../stores/shared/key-tests.js';
import type { ResourceProblem } from './link-problems.js';
import { holds } from './links.js';
import { commonKey, type KeyPattern, keyPattern, type Owners, stemOf } from './overlap.js';
import { quote } from './problems.js';
import { templateProblems } from './template-problems.js';

interface PatternedTest extends KeyTest {
  readonly pattern: KeyPattern;
  readonly stem: string | undefined;
}

interface Patterned {
  readonly name: string;
  readonly locator: Locator;
  readonly tests: readonly PatternedTest[];
  readonly retainedMs: number;
  readonly keepsItems: boolean;
  readonly isLinked: boolean;
}

function patterned(name: string, config: CommonConfig, locator: Locator, tenantIds: TenantIdFormat): Patterned {
  return {
    name,
    locator,
    tests: testsOf(locator).map((test) => ({
      ...test,
      pattern: keyPattern(test, tenantIds),
      stem: stemOf(test, tenantIds),
    })),
    retainedMs: durationMs(config.retain?.for ?? '0s'),
    keepsItems: keepsItems(config),
    isLinked: holds(locator, 'link'),
  };
}

/** An item that both find, quoted as its key in each space that both test. One space without a key rules it out. */
function commonItem(one: Patterned, other: Patterned, of: Owners): string | undefined {
  const keys: string[] = [];
  for (const test of one.tests) {
    for (const rival of other.tests.filter(({ space }) => space === test.space)) {
      if (of === 'different-tenants' && test.stem !== undefined && test.stem === rival.stem) return undefined;
      const key = commonKey(test.pattern, rival.pattern, of);
      if (key === undefined) return undefined;
      keys.push(quote(key));
    }
  }
  return keys.join(' with ') || undefined;
}

function ambiguity(one: Patterned): string | undefined {
  if (!holds(one.locator, 'tenant') && !holds(one.locator, 'alias')) return undefined;
  const key = commonItem(one, one, 'different-tenants');
  return key && `is ambiguous: the key ${key} could belong to two tenants; separate the placeholders with / # or :`;
}

/** False only if no name fits both. What lies between a pattern's first and last `*` is taken to fit. */
function couldNameTheSame(one: string, other: string): boolean {
  const [a, b] = [one.split('*'), other.split('*')];
  if (a.length === 1 && b.length === 1) return one === other;
  const agree = (x = '', y = '', has: 'startsWith' | 'endsWith'): boolean =>
    (b.length > 1 && x[has](y)) || (a.length > 1 && y[has](x));
  return agree(a[0], b[0], 'startsWith') && agree(a.at(-1), b.at(-1), 'endsWith');
}

function crossTenantClash(one: Patterned, other: Patterned): string | undefined {
  // What a link reaches is checked at run time, and `set` and `member` may change any tenant's item.
  if (one.isLinked || other.isLinked || one.keepsItems || other.keepsItems) return undefined;
  const shared = commonItem(one, other, 'different-tenants');
  return (
    shared &&
    `could reach another tenant's data in ${other.name} (${quote(other.locator.template)}): a key such as ` +
      `${shared} fits both; start them with different text, or put the same placeholder at the same place`
  );
}

/** Nothing checks retention at run time, so here a link counts as any value that it could have. */
function retentionClash(one: Patterned, other: Patterned): string | undefined {
  const [eraser, keeper] = one.retainedMs < other.retainedMs ? [one, other] : [other, one];
  if (one.retainedMs === other.retainedMs || eraser.keepsItems) return undefined;
  const kept = commonItem(one, other, 'any-tenants');
  return (
    kept &&
    `${eraser.name} would erase what ${keeper.name} retains: a key such as ${kept} fits both; ` +
      `narrow ${eraser.name} so that it leaves those keys out`
  );
}

function clash(one: Patterned, other: Patterned): string | undefined {
  const [{ parts, where }, { parts: others }] = [one.locator, other.locator];
  if (parts && others && !parts.some((part) => others.some((each) => couldNameTheSame(part, each)))) return undefined;
  if (where && areDisjoint(where, other.locator.where)) return undefined;
  return crossTenantClash(one, other) ?? retentionClash(one, other);
}

/**
 * With no problems, no key that a locator without a link finds belongs to two tenants, provided that no two tenants
 * share the value of one alias. `names` are those of all resources, and `configs` holds those that could be read.
 */
export function locatorProblems(
  configs: ReadonlyMap<string, CommonConfig>,
  tenantIds: TenantIdFormat,
  names: ReadonlySet<string>,
): ResourceProblem[] {
  const soundBySpace = new Map<string, Patterned[]>();

  function problemsOf(name: string, config: CommonConfig, locator: Locator): ConfigProblem[] {
    const own = templateProblems(locator, tenantIds, names);
    if (own.length > 0) return own;
    const current = patterned(name, config, locator, tenantIds);
    let message = ambiguity(current);
    for (const { space } of current.tests) {
      for (const earlier of soundBySpace.get(space) ?? []) message ??= clash(current, earlier);
    }
    if (message) return [{ field: locator.field, message }];
    for (const { space } of current.tests) soundBySpace.set(space, [...(soundBySpace.get(space) ?? []), current]);
    return [];
  }

  return [...configs].flatMap(([resource, config]) => {
    const problems = kindOf(config)
      .locators(config)
      .flatMap((locator) => problemsOf(resource, config, locator));
    // Replicas repeat their original's locator, and so its problems.
    const distinct = new Map(problems.map((problem) => [`${problem.field} ${problem.message}`, problem]));
    return [...distinct.values()].map((problem) => ({ resource, ...problem }));
  });
}
