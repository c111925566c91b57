import { html } from 'hono/html';
import type { JobView, ResourceView } from '../../lib/deletion/queries/view.js';
import { formatCount, stateLabel, workDone } from '../jobs/counts.js';
import { withDirectWaits } from '../jobs/names.js';
import { printable } from '../output.js';
import { type Markup, scrolling, toneOf } from './parts.js';

const BOX = { width: 224, height: 44 };
const PITCH = { x: 288, y: 54 };
const CAPTION_HEIGHT = 26;
const LABEL_LENGTH = 24;
/** A longer stage ends in one box that stands for the rest. */
const MAX_BOXES = 7;
const BY_URGENCY = ['stopped', 'present', 'retrying', 'erasing', 'excepted', 'pending', 'erased', 'verified'];

interface Box {
  readonly members: readonly ResourceView[];
  readonly x: number;
  readonly y: number;
}

export function isDone({ state }: ResourceView): boolean {
  return state === 'erased' || state === 'verified';
}

/** Lower is more urgent. */
export function urgencyOf({ state }: Pick<ResourceView, 'state'>): number {
  return BY_URGENCY.indexOf(state);
}

function stagesOf(resources: readonly ResourceView[]): ResourceView[][] {
  const steps = [...new Set(resources.map(({ step }) => step))].sort((a, b) => a - b);
  return steps.map((step) => resources.filter((resource) => resource.step === step));
}

function boxesOf(stage: readonly ResourceView[], column: number): Box[] {
  const folds = stage.length > MAX_BOXES;
  const ordered = folds ? stage.toSorted((a, b) => urgencyOf(a) - urgencyOf(b)) : stage;
  const alone = ordered.slice(0, folds ? MAX_BOXES - 1 : MAX_BOXES).map((resource) => [resource]);
  const groups = folds ? [...alone, ordered.slice(alone.length)] : alone;
  return groups.map((members, row) => ({ members, x: 1 + column * PITCH.x, y: CAPTION_HEIGHT + row * PITCH.y }));
}

function drawBox({ members, x, y }: Box, job: JobView): Markup {
  const first = members[0] as ResourceView;
  const { name, state, shared } = first;
  const counts = shared ? `${workDone(first)}, ${formatCount(shared)} shared` : workDone(first);
  const [label, note] =
    members.length === 1
      ? [printable(name), `${stateLabel(first, job)} · ${counts}`]
      : [`${members.length} more`, `${members.filter(isDone).length} of them done`];
  const short = label.length > LABEL_LENGTH ? `${label.slice(0, 11)}…${label.slice(12 - LABEL_LENGTH)}` : label;
  return html`<g class="${toneOf(state)}" transform="translate(${x} ${y})"><title>${label}: ${note}</title>
<rect width="${BOX.width}" height="${BOX.height}" rx="6"/>
<text class="name" x="10" y="18">${short}</text><text x="10" y="35">${note}</text></g>`;
}

function drawEdge(from: Box, to: Box): Markup {
  const [x1, y1, x2, y2] = [from.x + BOX.width, from.y + BOX.height / 2, to.x, to.y + BOX.height / 2];
  const bend = (PITCH.x - BOX.width) / 2;
  // Past the stages in between, it keeps to the gap under a row, so that it seems to touch none of their boxes.
  const gap = from.y + (BOX.height + PITCH.y) / 2;
  const skips = to.x - from.x > PITCH.x;
  const detour = skips ? `C${x1 + bend} ${y1} ${x1 + bend} ${gap} ${x1 + 2 * bend} ${gap}H${x2 - 2 * bend}` : '';
  const arrival = `C${x2 - bend} ${skips ? gap : y1} ${x2 - bend} ${y2} ${x2 - 6} ${y2}H${x2}m-6 -4l6 4l-6 4`;
  const folded = from.members.length > 1 || to.members.length > 1;
  return html`<path class="${folded && 'folded'}" d="M${x1} ${y1}${detour}${arrival}"/>`;
}

export function graph(job: JobView): Markup {
  const stages = stagesOf(withDirectWaits(job.resources));
  const boxes = stages.flatMap(boxesOf);
  const edges = boxes.flatMap((to) => {
    const awaited = new Set(to.members.flatMap(({ waitsFor }) => waitsFor));
    return boxes
      .filter(({ members }) => members.some(({ name }) => awaited.has(name)))
      .map((from) => drawEdge(from, to));
  });
  const captions = stages.map((stage, column) => {
    const caption = `${column + 1}. ${stage[0]?.phase}: ${stage.filter(isDone).length} of ${stage.length} done`;
    return html`<text x="${1 + column * PITCH.x}" y="14">${caption}</text>`;
  });
  const width = Math.max(0, ...boxes.map(({ x }) => x)) + BOX.width + 1;
  const height = Math.max(0, ...boxes.map(({ y }) => y)) + PITCH.y;
  const label = 'The order of erasure, which closeout plan lists too.';
  return scrolling(
    'Graph',
    html`<svg role="img" aria-label="${label}" width="${width}" height="${height}">${captions}${edges}${boxes.map((box) => drawBox(box, job))}</svg>`,
  );
}
