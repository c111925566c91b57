import { fitsSubject } from '../shared/ownership.js';
import { type Part, parseTemplate, type Subject, valueFor } from '../shared/template.js';
import type { Copy } from './copies.js';

/** One step down: fixed text, then a segment that a wildcard or a range leaves open. */
export interface Level {
  /** The text before the open part. */
  readonly start: string;
  /** Tests the whole step, up to and including its last `/`. */
  fits(step: string): boolean;
}

const isOpen = ({ type }: Part): boolean => type === 'wildcard' || type === 'range';
const isLink = ({ type }: Part): boolean => type === 'link';
const isId = ({ type }: Part): boolean => type === 'tenant' || type === 'alias';

function partsBefore(template: string, isEnd: (part: Part) => boolean): readonly Part[] {
  const parts = parseTemplate(template);
  const end = parts.findIndex(isEnd);
  return end < 0 ? parts : parts.slice(0, end);
}

/** The template's start, cut after each open segment. Below an id all keys are the tenant's, and listing them is cheaper. */
function stepsOf(template: string): string[] {
  const steps: string[] = [];
  let step = '';
  for (const segment of template.split(/(?<=\/)/)) {
    const parts = parseTemplate(segment);
    if (!segment.endsWith('/') || parts.some(isLink) || partsBefore(segment, isOpen).some(isId)) break;
    step += segment;
    if (!parts.some(isOpen)) continue;
    steps.push(step);
    step = '';
    if (parts.some(isId)) break;
  }
  return steps;
}

/** Where to list for one tenant's keys: in each folder that the `levels` lead to, under one path or one for each value. */
export class Layout {
  readonly levels: readonly Level[];
  /** The text that all the tenant's keys start with. */
  readonly start: string;
  /** The path holds a value of the link. */
  readonly takesValues: boolean;
  /** The path is a whole key. */
  readonly isExact: boolean;
  /** The locator has a wildcard or a range, so each key that is listed must be tested against it. */
  readonly isPattern: boolean;
  private readonly path: readonly Part[];
  private readonly subject: Subject;

  constructor({ template, match }: Copy, subject: Subject) {
    const steps = stepsOf(template);
    const rest = template.slice(steps.join('').length);
    this.subject = subject;
    this.path = partsBefore(rest, isOpen);
    this.levels = steps.map((step) => ({
      start: this.textOf(partsBefore(step, isOpen)),
      fits: fitsSubject({ template: step, match: 'exact' }, subject),
    }));
    this.start = this.textOf(partsBefore(template, (part) => isOpen(part) || isLink(part)));
    this.takesValues = this.path.some(isLink);
    this.isExact = match === 'exact' && !parseTemplate(rest).some(isOpen);
    this.isPattern = parseTemplate(template).some(isOpen);
  }

  /** The locator is one key, which is `start`. */
  get isOneKey(): boolean {
    return this.isExact && !this.isPattern && !this.takesValues;
  }

  pathOf(folder: string, value: string | undefined): string {
    return folder + this.textOf(this.path, value);
  }

  private textOf(parts: readonly Part[], value?: string): string {
    return parts.map((part) => (part.type === 'literal' ? part.text : valueFor(part, this.subject, value))).join('');
  }
}
