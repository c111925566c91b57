// A plan's resources, in the order of erasure and in lines that fit the terminal.
import type { SurveyedResource } from '../../lib/deletion/actions/survey/summary.js';
import { type Line, type Span, sparseTable, styled } from '../output.js';
import { counted } from './counts.js';
import { widthOf, wrapped } from './fit.js';
import { someNames, withDirectWaits } from './names.js';

const GAP = 2;
const WAITS_WIDTH = { least: '999 others'.length, most: 40 };
const CONTINUATION = ' '.repeat(4);

interface Table {
  readonly headings: readonly string[];
  cells(resource: SurveyedResource): Span[];
}

function waitsIn(names: readonly string[], width: number): string {
  const fitting = [someNames(names, width), someNames(names, width - ' and 999 more'.length)];
  return fitting.find(({ length }) => length <= width) ?? counted(names.length, 'other');
}

const widest = (lines: readonly Line[]): number => Math.max(0, ...lines.map(widthOf));

/** If the locations do not fit beside the rest, each goes under its row. */
export function orderLines(all: readonly SurveyedResource[], { headings, cells }: Table, width: number): Line[] {
  const resources = withDirectWaits(all).toSorted((a, b) => a.step - b.step);
  const draw = (waitsWidth: number, withLocation: boolean): Line[] =>
    sparseTable(
      ['resource', ...headings, 'waits for', 'location'],
      resources.map((resource) => [
        resource.name,
        ...cells(resource),
        waitsWidth > 0 ? waitsIn(resource.waitsFor, waitsWidth) : '',
        withLocation ? resource.location : '',
      ]),
    );
  const roomFor = (withLocation: boolean): number =>
    Math.min(WAITS_WIDTH.most, width - widest(draw(0, withLocation)) - GAP);

  const whole = draw(Math.max(WAITS_WIDTH.least, roomFor(true)), true);
  const fits = widest(whole) <= width;
  const room = roomFor(false);
  const [heading = '', ...rows] = fits ? whole : draw(room < WAITS_WIDTH.least ? 0 : room, false);
  const lastStep = resources.at(-1)?.step ?? 1;
  return [
    heading,
    ...resources.flatMap(({ step, location }, position) => [
      ...(lastStep > 1 && step !== resources[position - 1]?.step
        ? [styled('bold', `Step ${step} of ${lastStep}`)]
        : []),
      rows[position] ?? '',
      ...(fits ? [] : wrapped(location, width - CONTINUATION.length)).map((line) => styled('dim', CONTINUATION + line)),
    ]),
  ];
}
