import { type Command, Option } from 'commander';
import { OPEN_STATES } from '../../lib/deletion/model/job.js';
import type { JobDate } from '../../lib/deletion/queries/find.js';
import type { ApiClient } from '../api-client.js';
import { apiOf, outputOf } from '../context.js';
import { checkOneFormat, csvOption } from '../csv.js';
import { type DateRangeOptions, dateRangeOf } from '../date-range.js';
import { allJobs } from '../jobs/many.js';
import { type ReportRow, reportCsv, reportLines, reportRow } from '../jobs/report.js';

interface Options extends DateRangeOptions {
  readonly by: JobDate;
  readonly reference?: string;
  readonly open?: true;
  readonly csv?: true;
}

const DATE_OF: Readonly<Record<JobDate, 'receivedAt' | 'verifiedAt'>> = {
  received: 'receivedAt',
  verified: 'verifiedAt',
};

/** Oldest first. */
async function fetchRows(api: ApiClient, { open, by, reference, since, until }: Options): Promise<ReportRow[]> {
  const filters = { by, reference, since, until, include: 'exceptions' } as const;
  const lists = await Promise.all((open ? OPEN_STATES : [undefined]).map((state) => allJobs(api, state, filters)));
  // A job that changes meanwhile can be listed twice.
  const jobs = new Map(lists.flat().map((job) => [job.deletionJobId, job]));
  const timeOf = (row: ReportRow): number => Date.parse(row[DATE_OF[by]] ?? row.receivedAt);
  return [...jobs.values()].map(reportRow).sort((a, b) => timeOf(a) - timeOf(b));
}

export function registerReport(program: Command): void {
  program
    .command('report')
    .description('list requests with their deadlines: received, due, verified, on time or not, and open exceptions')
    .option('--since <date>', 'from this day, month or time, in UTC')
    .option('--until <date>', 'to the end of this day or month, or up to this time')
    .addOption(
      new Option('--by <date>', 'the date that --since and --until are about')
        .choices(Object.keys(DATE_OF))
        .default('received'),
    )
    .option('--reference <text>', 'only the jobs with this reference')
    .option('--open', 'only the jobs that are neither VERIFIED nor CANCELLED')
    .addOption(csvOption())
    .action(async (options: Options, command: Command) => {
      const output = outputOf(command);
      checkOneFormat(options.csv, output);
      const range = dateRangeOf(options);
      const rows = await fetchRows(apiOf(command), { ...options, ...range });
      const text = rows.length > 0 ? reportLines(rows) : ['No job matches.'];
      output.result({ ...range, by: options.by, deletions: rows }, options.csv ? reportCsv(rows) : text);
    });
}
