import { ID_RULES, idProblem, TENANT_ID_FORMATS, type TenantIdFormat } from '../core/tenant-id.js';
import type { KeyShape } from '../stores/shared/key-shapes.js';
import { folded, foldOf, formatOf, numbersOf, type Part, parseTemplate } from '../stores/shared/template.js';

// A locator becomes a small automaton that accepts every key that it could match, for any tenant. Walking two of
// them together finds a key that both accept, or proves that there is none. Limits on the length of an id are left
// out, which can only add keys, so the proof is sound.

interface Step {
  /** The characters that it accepts; undefined for any. */
  readonly accepts?: string;
  /** A character that it does not accept. */
  readonly refuses?: string;
  /** Any number of times, none included. */
  readonly repeats?: boolean;
  /** The part of the template that it belongs to. */
  readonly part?: Part;
}

type Steps = readonly Step[];

/** A key fits if it fits any of these. Only a range makes several. */
export type KeyPattern = readonly Steps[];

// In the order that makes for readable examples.
const CHARACTERS = [...new Set(['a', '1', ...Array.from({ length: 95 }, (_, code) => String.fromCharCode(32 + code))])];
const UUID_SHAPE = 'xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx';

function idSteps(format: TenantIdFormat): Step[] {
  if (format === 'uuid') return [...UUID_SHAPE].map((mark) => ({ accepts: mark === 'x' ? 'abcdef0123456789' : mark }));
  return [
    { accepts: CHARACTERS.filter((character) => !idProblem(character, format)).join('') },
    {
      accepts: CHARACTERS.filter((character) => ID_RULES[format].continuation?.test(character)).join(''),
      repeats: true,
    },
  ];
}

const ID_STEPS = new Map(TENANT_ID_FORMATS.map((format) => [format, idSteps(format)]));

/** Numbers as a few runs of digit classes: 00 to 15 is `0` `0-9`, or `1` `0-5`. */
function digitClasses(numbers: readonly string[]): string[][] {
  const firstsByRests = new Map<string, string>();
  for (const first of new Set(numbers.flatMap((number) => number[0] ?? []))) {
    const rests = numbers.flatMap((number) => (number[0] === first ? number.slice(1) : [])).join();
    firstsByRests.set(rests, (firstsByRests.get(rests) ?? '') + first);
  }
  const runs = [...firstsByRests].flatMap(([rests, firsts]) =>
    digitClasses(rests.split(',')).map((run) => [firsts, ...run]),
  );
  return numbers.includes('') ? [[], ...runs] : runs;
}

function choicesFor(part: Part, match: KeyShape['match'], tenantIds: TenantIdFormat): Steps[] {
  if (part.type === 'literal') return [[...part.text].map((accepts) => ({ accepts }))];
  if (part.type === 'wildcard') return [[{ refuses: '/', repeats: true }]];
  if (part.type === 'range') return digitClasses(numbersOf(part)).map((run) => run.map((accepts) => ({ accepts })));
  // Only in a prefix must the value of a link obey the rule for ids.
  if (part.type === 'link' && match === 'exact') return [[{}, { repeats: true }]];
  const steps = ID_STEPS.get(formatOf(part, tenantIds)) ?? [];
  return [steps.map((step) => ({ ...step, accepts: folded(step.accepts ?? '', foldOf(part)) }))];
}

export function keyPattern({ template, match }: KeyShape, tenantIds: TenantIdFormat): KeyPattern {
  let pattern: Steps[] = [[]];
  for (const part of parseTemplate(template)) {
    const choices = choicesFor(part, match, tenantIds).map((steps) => steps.map((step) => ({ ...step, part })));
    pattern = pattern.flatMap((start) => choices.map((steps) => [...start, ...steps]));
  }
  return match === 'prefix' ? pattern.map((steps) => [...steps, { repeats: true }]) : pattern;
}

/**
 * Its text up to the end of its first id, if that end can be told. Locators with an equal stem read the same id from
 * any key, which spares them the walk.
 */
export function stemOf({ template }: KeyShape, tenantIds: TenantIdFormat): string | undefined {
  const parts = parseTemplate(template);
  const at = parts.findIndex(({ type }) => type !== 'literal');
  const [id, next] = [parts[at], parts[at + 1]];
  if (id?.type !== 'tenant' && id?.type !== 'alias') return undefined;
  const { continuation } = ID_RULES[formatOf(id, tenantIds)];
  const ends = !continuation || !next || (next.type === 'literal' && !continuation.test(next.text.charAt(0)));
  return ends ? JSON.stringify(parts.slice(0, at + 1)) : undefined;
}

/** The steps that may take the next character after `position` took one. The pattern's length stands for the end. */
function successors(pattern: Steps, position: number): number[] {
  const next = [position + 1];
  for (let skipped = position + 1; pattern[skipped]?.repeats; skipped++) next.push(skipped + 1);
  if (pattern[position]?.repeats) next.push(position);
  return next;
}

function commonCharacter(a: Step, b: Step): string | undefined {
  const isFor = ({ accepts, refuses }: Step, character: string): boolean =>
    character !== refuses && (accepts?.includes(character) ?? true);
  const fewest = (a.accepts?.length ?? Infinity) <= (b.accepts?.length ?? Infinity) ? a.accepts : b.accepts;
  return [...(fewest ?? 'a')].find((character) => isFor(a, character) && isFor(b, character));
}

/** Whether the literal text at one end already tells them apart, which spares most pairs the walk. */
function differAt(end: 'start' | 'finish', a: Steps, b: Steps): boolean {
  for (let count = 0; ; count++) {
    const position = end === 'start' ? count : -1 - count;
    const [stepA, stepB] = [a.at(position), b.at(position)];
    if (stepA?.part?.type !== 'literal' || stepB?.part?.type !== 'literal') return false;
    if (stepA.accepts !== stepB.accepts) return true;
  }
}

/**
 * Equal values of these mean one tenant, whatever their folds: with any fold, ids that differ only by case are one.
 * One tenant's alias may well equal another's id, or its other alias.
 */
function sameIdentity(a: Part | undefined, b: Part | undefined): boolean {
  if (a?.type === 'alias' && b?.type === 'alias') return a.name === b.name;
  return a?.type === 'tenant' && b?.type === 'tenant';
}

export type Owners = 'any-tenants' | 'different-tenants';

function walk(a: Steps, b: Steps, of: Owners): string | undefined {
  if (differAt('start', a, b) || differAt('finish', a, b)) return undefined;
  // `inStep`: both are inside the same id, which they began at the same character.
  const queue = [{ i: -1, j: -1, inStep: false, key: '' }];
  const seen = new Set<number>();
  for (const { i, j, inStep, key } of queue) {
    for (const nextI of successors(a, i)) {
      for (const nextJ of successors(b, j)) {
        const [stepA, stepB] = [a[nextI], b[nextJ]];
        const [leavesA, leavesB] = [stepA?.part !== a[i]?.part, stepB?.part !== b[j]?.part];
        if (of === 'different-tenants' && inStep && leavesA && leavesB) continue;
        if (!stepA && !stepB) return key;

        const character = stepA && stepB && commonCharacter(stepA, stepB);
        const stillInStep =
          leavesA && leavesB ? sameIdentity(stepA?.part, stepB?.part) : inStep && !leavesA && !leavesB;
        const state = (nextI * (b.length + 1) + nextJ) * 2 + Number(stillInStep);
        if (character === undefined || seen.has(state)) continue;
        seen.add(state);
        queue.push({ i: nextI, j: nextJ, inStep: stillInStep, key: key + character });
      }
    }
  }
  return undefined;
}

/**
 * A key that both patterns match, if there is one. For `different-tenants`, a reading does not count if both take
 * the very same characters for the same id.
 */
export function commonKey(a: KeyPattern, b: KeyPattern, of: Owners): string | undefined {
  for (const one of a) {
    for (const other of b) {
      const key = walk(one, other, of);
      if (key !== undefined) return key;
    }
  }
  return undefined;
}
