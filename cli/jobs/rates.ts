import type { ProgressView } from '../../lib/deletion/queries/progress.js';
import { formatCount } from './counts.js';
import { someNames } from './names.js';

const NAMES_WIDTH = 24;

export function roughTime(seconds: number): string {
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${formatCount(Math.round(seconds / 3600))} h`;
}

/** Such as "2,000 of 9,000 items erased, 400/s, about 18 s left". With no count to go by, it gives no time. */
export function paceOf({ work, unit, done, total, perSecond, secondsLeft }: ProgressView): string {
  const count = `${formatCount(done)}${total === undefined ? '' : ` of ${formatCount(total)}`}`;
  const left = secondsLeft === undefined ? '' : `, about ${roughTime(secondsLeft)} left`;
  return `${count} ${unit} ${work === 'erase' ? 'erased' : 'searched'}, ${formatCount(perSecond)}/s${left}`;
}

export function rateLine(progress: ProgressView): string {
  return `${someNames(progress.resources, NAMES_WIDTH)}: ${paceOf(progress)}`;
}
