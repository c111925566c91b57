import type { JobState } from '../../lib/deletion/model/job.js';
import type { JobSummary, JobView } from '../../lib/deletion/queries/view.js';
import { columns, type Line, paragraphs, type Span, type Style, sparseTable, styled } from '../output.js';
import { type CommandFormatter, formatPlainCommand } from '../shell.js';
import { anonymises, findingLabel, formatCount, stateLabel, whatStays, whatStaysNotes } from './counts.js';
import { deadlineSpan } from './deadline.js';
import { lineWidth, widthOf } from './fit.js';
import { ledgerWaits } from './ledger-wait.js';
import { someNames, wrappedNames } from './names.js';
import { nextSteps } from './next-steps.js';
import { jobObstacleLines, stopSummary } from './obstacles.js';
import { rateLine } from './rates.js';
import { qualifiersOf } from './standing.js';
import { stepLines } from './steps.js';

/** A small job's table keeps all its columns in a log file. */
const WIDE = 120;

type Fact = readonly [name: string, value: Span | undefined];

const STYLE_OF_STATE: Readonly<Record<JobState, Style>> = {
  ACCEPTED: 'bold',
  RUNNING: 'bold',
  WAITING_RETRY: 'yellow',
  BLOCKED: 'red',
  FAILED: 'red',
  VERIFIED: 'green',
  CANCELLED: 'dim',
};

export function stateSpan(state: JobState): Span {
  return styled(STYLE_OF_STATE[state] ?? 'bold', state);
}

/** The state, and what it alone would hide. */
export function standingSpan(job: JobSummary): Span {
  const qualifiers = qualifiersOf(job);
  if (qualifiers.length === 0) return stateSpan(job.state);
  const style = qualifiers.some(({ isTrouble }) => isTrouble) ? 'red' : STYLE_OF_STATE[job.state];
  return styled(style, `${job.state} (${qualifiers.map(({ text }) => text).join('; ')})`);
}

/** An ISO time without its milliseconds. */
export function shortTime(time: string | undefined): string {
  return time?.replace(/\.\d+Z$/, 'Z') ?? '';
}

/** One line for each time at which a large store's next scan begins. */
export function scanWaits({ resources }: Pick<JobView, 'resources'>): string[] {
  return [...new Set(resources.flatMap(({ scanAt }) => scanAt ?? []))].sort().map((at) => {
    const names = resources.filter(({ scanAt }) => scanAt === at).map(({ name }) => name);
    return `${someNames(names, 24)}: the store is large, so its next scan begins at ${shortTime(at)} (policy.scanInterval)`;
  });
}

export function hasEnded({ state }: JobSummary): boolean {
  return state === 'VERIFIED' || state === 'CANCELLED';
}

/** Where the table would not fit the terminal, it loses the times of the checks, then the kinds, then all times. */
export function evidenceTable(job: JobView, width: number = lineWidth(WIDE)): Line[] {
  const { resources } = job;
  const doneAt = resources.some(anonymises) ? 'done at' : 'erased at';
  const draw = (dropped: number): Line[] =>
    sparseTable(
      ['resource', 'kind', 'state', 'deleted', 'stays', doneAt, 'last check'],
      resources.map((resource) => {
        const { name, kind, state, deleted, evidence } = resource;
        const label = stateLabel(resource, job);
        const checkedAt = evidence.lastFinding && dropped < 1 ? ` at ${shortTime(evidence.lastCheckedAt)}` : '';
        return [
          name,
          dropped < 2 ? kind : '',
          state === 'stopped' || state === 'present' ? styled('red', label) : label,
          formatCount(deleted),
          whatStays(resource),
          dropped < 3 ? shortTime(evidence.erasedAt) : '',
          (findingLabel(resource) ?? '') + checkedAt,
        ];
      }),
    );
  const fitting = [0, 1, 2].map(draw).find((lines) => lines.every((line) => widthOf(line) <= width));
  return [...(fitting ?? draw(3)), ...whatStaysNotes(resources)];
}

export function exceptionLines({ exceptions }: Pick<JobView, 'exceptions'>): Line[] {
  return exceptions.flatMap(({ name, kind, covers, state, until, approvedBy, because }) => {
    const standing = { open: 'is kept', overdue: 'is OVERDUE: it was to be kept', closed: 'has ended: it was kept' };
    const fate = until ? `${standing[state]} until ${shortTime(until)}` : `is ${state}`;
    const names = wrappedNames(covers);
    const about = [kind, names.length === 1 && `covers ${names[0]}`, approvedBy && `approved by ${approvedBy}`];
    const headline = `Exception: ${name} ${fate}.`;
    return [
      state === 'overdue' ? styled('red', headline) : headline,
      styled('dim', `  ${because} (${about.filter(Boolean).join('; ')})`),
      ...(names.length > 1 ? ['  It covers:', ...names.map((line) => `    ${line}`)] : []).map((line) =>
        styled('dim', line),
      ),
    ];
  });
}

/** A fact without a value is left out. */
export function factLines(facts: readonly Fact[]): Line[] {
  return columns(facts.flatMap(([name, value]) => (value ? [[styled('dim', name), value]] : [])));
}

function listFacts(name: string, values: readonly string[]): Fact[] {
  return values.map((value, position) => [position === 0 ? name : '', value]);
}

export function aliasFacts(aliases: Readonly<Record<string, string>>): Fact[] {
  return Object.entries(aliases).map(([name, value]) => [`Alias ${name}`, value]);
}

function certificateStatus({ certificate, deletionJobId }: JobView, formatCommand: CommandFormatter): Span | undefined {
  if (certificate === 'withdrawn') return styled('red', 'withdrawn');
  return certificate && `stands: ${formatCommand('certificate', deletionJobId)}`;
}

function signInStatus({ signIn }: JobView): string | undefined {
  if (!signIn) return undefined;
  const { state, disabled, enabled, problem } = signIn;
  return `${state}: ${disabled} disabled, ${enabled} enabled again${problem ? `. ${problem}` : ''}`;
}

export function jobLines(job: JobView, formatCommand: CommandFormatter = formatPlainCommand): Line[] {
  const { why, nextAction } = stopSummary(job);
  const { progress = [] } = job;
  const facts = factLines([
    ['Job', job.deletionJobId],
    ['State', standingSpan(job)],
    ['Phase', hasEnded(job) ? undefined : job.phase],
    ...listFacts('Progress', [...progress.map(rateLine), ...scanWaits(job)]),
    ['Reference', job.reference],
    ['Received', shortTime(job.receivedAt)],
    ['Accepted', shortTime(job.acceptedAt)],
    ['Due by', deadlineSpan(job, `${shortTime(job.dueBy)}: `)],
    ['Erase after', job.state === 'ACCEPTED' ? shortTime(job.eraseAfter) : undefined],
    ['Verified', shortTime(job.verifiedAt)],
    ['Certificate', certificateStatus(job, formatCommand)],
    ['Next re-check', shortTime(job.nextRecheckAt)],
    ['Retired', job.retiredAt && `${shortTime(job.retiredAt)}, when the tenant was reopened`],
    [
      'Abandoned',
      job.abandoned &&
        `${shortTime(job.abandonedAt)}, approved by ${job.abandoned.approvedBy}: ${job.abandoned.statement}`,
    ],
    [
      'Tenant',
      job.abandoned?.frozenUntil && `frozen, since a worker could act until ${shortTime(job.abandoned.frozenUntil)}`,
    ],
    ['Sign-in', signInStatus(job)],
    ['Records until', shortTime(job.recordsKeptUntil)],
    ['Catalog', job.catalogVersion],
    ['Reason', why],
    ...listFacts('Waits for', ledgerWaits(job)),
    ['Resource', job.resource],
    ['Owner', job.owner],
    ['Error class', job.errorClass],
    ['Next retry', shortTime(job.nextRetryAt)],
    ['Next action', nextAction && styled('bold', nextAction)],
  ]);
  return paragraphs(
    facts,
    evidenceTable(job),
    exceptionLines(job),
    jobObstacleLines(job),
    stepLines(nextSteps(job), formatCommand),
  );
}

export function jobTable(jobs: readonly JobSummary[]): Line[] {
  return sparseTable(
    ['job', 'state', 'phase', 'received', 'due by', 'reference', 'reason'],
    jobs.map((job) => [
      job.deletionJobId,
      standingSpan(job),
      hasEnded(job) ? '' : job.phase,
      shortTime(job.receivedAt),
      deadlineSpan(job, `${shortTime(job.dueBy)} `),
      job.reference ?? '',
      job.reason ?? job.errorClass ?? '',
    ]),
  );
}
