import { InvalidArgumentError, Option } from 'commander';
import { isoTime } from '../lib/core/clock.js';
import { parseDuration } from '../lib/core/duration.js';
import { idProblem } from '../lib/core/tenant-id.js';
import { readDate } from './ledger/calendar-date.js';
import { readInstant } from './ledger/instant.js';
import { isProblem } from './ledger/parsing.js';

export type Aliases = Readonly<Record<string, string>>;

export function positiveInteger(text: string): number {
  if (!/^[1-9]\d{0,14}$/.test(text)) throw new InvalidArgumentError('It must be a whole number, from 1.');
  return Number(text);
}

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('It must be a whole number, from 0.');
  return Number(text);
}

/** Milliseconds. */
export function duration(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined)
    throw new InvalidArgumentError('It must be a whole number and a unit, such as 90s, 10min or 2h.');
  return ms;
}

/** Epoch milliseconds. A time that could mean two moments is refused, since the later one would leave jobs out. */
export function pastTime(text: string): number {
  const time = readInstant(text, {});
  if (isProblem(time)) {
    // The rest of the problem names options of `ledger import`.
    const [cause] = time.problem.split(/\.(?: |$)/);
    throw new InvalidArgumentError(`It ${cause}. Write it as 2030-01-31T09:30:00Z, or with an offset such as +01:00.`);
  }
  if (Date.parse(time) > Date.now()) throw new InvalidArgumentError(`It is in the future: ${time}.`);
  return Date.parse(time);
}

/** An ISO time. A day stands for its start in UTC. */
export function pastDayOrTime(text: string): string {
  const day = readDate(text.trim(), {});
  return isoTime(pastTime(isProblem(day) ? text : `${day}T00:00:00Z`));
}

function addAlias(text: string, aliases: Aliases = {}): Aliases {
  const [, name, value] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (!name || !value) throw new InvalidArgumentError('It must be NAME=VALUE.');
  if (Object.hasOwn(aliases, name)) throw new InvalidArgumentError(`${name} is given twice.`);
  return { ...aliases, [name]: value };
}

export function aliasOption(): Option {
  const description = 'another id of the tenant that the catalog uses; repeat it for each';
  return new Option('--alias <name=value>', description).argParser(addAlias);
}

/** Checked here because it goes into a URL, where a tenant's id, typed by mistake, must never travel. */
export function jobId(text: string): string {
  const id = text.toLowerCase();
  if (idProblem(id, 'uuid'))
    throw new InvalidArgumentError(
      "It must be a job's id; closeout status lists them, and closeout tenant ID shows a tenant's.",
    );
  return id;
}

export function aliasReuseOption(): Option {
  return new Option('--allow-alias-reuse', "the aliases are this tenant's, although Closeout knows one as another's");
}
