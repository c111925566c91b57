import type { DeadlineState } from '../../lib/deletion/model/due-by.js';
import type { JobState } from '../../lib/deletion/model/job.js';
import type { ListedJob, OpenException } from '../../lib/deletion/queries/listed.js';
import { csvLines } from '../csv.js';
import { type Line, paragraphs, table } from '../output.js';
import { counted, formatCount } from './counts.js';
import { deadlineSpan } from './deadline.js';

export interface ReportRow {
  readonly reference?: string;
  readonly receivedAt: string;
  readonly dueBy?: string;
  /** The verification that is held against the deadline. */
  readonly verifiedAt?: string;
  /** Absent while that is undecided, and for a job without a deadline. */
  readonly onTime?: boolean;
  readonly deadline?: DeadlineState;
  readonly state: JobState | 'ABANDONED';
  readonly certificate?: ListedJob['certificate'];
  readonly openExceptions: readonly OpenException[];
  readonly deletionJobId: string;
}

const ON_TIME: Readonly<Partial<Record<DeadlineState, boolean>>> = { met: true, missed: false };

export function reportRow(job: ListedJob): ReportRow {
  const { reference, receivedAt, dueBy, completedAt, deadline, certificate, openExceptions = [], deletionJobId } = job;
  const state = job.abandonedAt ? 'ABANDONED' : job.state;
  const onTime = deadline && ON_TIME[deadline];
  return {
    reference,
    receivedAt,
    dueBy,
    verifiedAt: completedAt,
    onTime,
    deadline,
    state,
    certificate,
    openExceptions,
    deletionJobId,
  };
}

const day = (time: string | undefined): string => time?.slice(0, 10) ?? '';

function exceptionList({ openExceptions }: ReportRow): string {
  const describe = ({ name, state, until }: OpenException): string =>
    until ? `${name} ${state === 'overdue' ? 'OVERDUE since' : 'until'} ${day(until)}` : name;
  return openExceptions.map(describe).join(', ');
}

export function reportCsv(rows: readonly ReportRow[]): string[] {
  return csvLines(
    {
      reference: 'text',
      receivedAt: 'text',
      dueBy: 'text',
      verifiedAt: 'text',
      onTime: 'text',
      deadline: 'text',
      state: 'text',
      certificate: 'text',
      openExceptions: 'number',
      exceptions: 'text',
      deletionJobId: 'text',
    },
    rows.map((row) => ({ ...row, openExceptions: row.openExceptions.length, exceptions: exceptionList(row) })),
  );
}

function totals(rows: readonly ReportRow[]): string {
  const tests: Readonly<Record<string, (row: ReportRow) => boolean>> = {
    verified: ({ state }) => state === 'VERIFIED',
    'on time': ({ onTime }) => onTime === true,
    late: ({ onTime }) => onTime === false,
    'at risk': ({ deadline }) => deadline === 'at-risk',
    'without a deadline': ({ dueBy }) => dueBy === undefined,
    'with open exceptions': ({ openExceptions }) => openExceptions.length > 0,
  };
  const counts = Object.entries(tests).flatMap(([label, test]) => {
    const count = rows.filter(test).length;
    return count > 0 ? `${formatCount(count)} ${label}` : [];
  });
  return `${counted(rows.length, 'job')}${counts.length > 0 ? `: ${counts.join(', ')}` : ''}. Dates are in UTC.`;
}

export function reportLines(rows: readonly ReportRow[]): Line[] {
  const cells = rows.map((row) => [
    row.reference ?? '',
    day(row.receivedAt),
    day(row.dueBy),
    day(row.verifiedAt),
    deadlineSpan(row),
    row.state,
    row.deletionJobId,
    exceptionList(row),
  ]);
  const headings = ['reference', 'received', 'due', 'verified', 'deadline', 'state', 'job', 'open exceptions'];
  return paragraphs(table(headings, cells), [totals(rows)]);
}
