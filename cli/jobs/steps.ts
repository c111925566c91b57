// A step is a command to run, and when to run it. The CLI and the console show the same ones.
import { columns, indent, type Line, styled } from '../output.js';
import type { CommandArgument, CommandFormatter } from '../shell.js';

const VARIABLES = {
  TENANT: "the tenant's id",
  APPROVER: 'who approved this',
  STATEMENT: 'why, in a sentence that is kept for good',
  REASON: 'why the debt is forgiven',
  HOLD: "the hold's name",
  OBSTACLE: "one obstacle's name, as listed above",
  PAYOUT: "the payout's id",
  AMOUNT: 'its amount, in minor units',
  RESULT: 'paid, failed or returned',
} as const;

type Variable = keyof typeof VARIABLES;
export type StepArgument = string | { readonly variable: Variable };
export type Step = readonly [when: string, ...command: StepArgument[]];

export const SET_VARIABLES = 'Before you paste a command, set its variables in your shell, as in NAME=value:';

/** Each that the steps use, with its meaning. */
export function variablesIn(steps: readonly Step[]): [name: string, meaning: string][] {
  const names = steps.flat().flatMap((word) => (typeof word === 'string' ? [] : word.variable));
  return [...new Set(names)].map((name) => [name, VARIABLES[name]]);
}

/** Steps in a row share one caption if it is the same. */
export function captioned(steps: readonly Step[]): { readonly when?: string; readonly words: CommandArgument[] }[] {
  return steps.map(([when, ...words], position) => ({
    when: when === steps[position - 1]?.[0] ? undefined : `${when}:`,
    words,
  }));
}

/** Each command has a line to itself, so that copying the line copies nothing else. */
export function stepLines(steps: readonly Step[], formatCommand: CommandFormatter): Line[] {
  const variables = variablesIn(steps);
  return [
    ...captioned(steps).flatMap(({ when, words }) => [
      ...(when ? [styled('dim', when)] : []),
      `  ${formatCommand(...words)}`,
    ]),
    ...(variables.length > 0 ? ['', styled('dim', SET_VARIABLES), ...indent(columns(variables))] : []),
  ];
}

export const LIST_CANCELLABLE: Step = [
  'To list the stopped jobs that can still be cancelled',
  'cancel',
  '--paused',
  '--dry-run',
];

/** A pause that the hourly limit set comes back at once unless more starts are allowed. */
export function liftStep(isOverLimit: boolean): Step {
  return isOverLimit
    ? ['To lift the pause and let one more job start, or as many as you put for 1', 'pause', 'lift', '--allow', '1']
    : ['To lift the pause', 'pause', 'lift'];
}
