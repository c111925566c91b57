import { type Command, InvalidArgumentError } from 'commander';
import { JOB_STATES, type JobState } from '../../lib/deletion/model/job.js';
import type { ApiClient } from '../api-client.js';
import { jobId, positiveInteger } from '../arguments.js';
import { apiOf, outputOf } from '../context.js';
import { misuse } from '../errors.js';
import { jobTable } from '../jobs/render.js';
import { showJob, waitOption } from '../jobs/show.js';
import type { Output } from '../output.js';

type ListOptions = {
  readonly state?: JobState;
  readonly reference?: string;
  readonly limit?: number;
  readonly next?: string;
};

function jobState(text: string): JobState {
  const state = JOB_STATES.find((each) => each === text.toUpperCase());
  if (!state) throw new InvalidArgumentError(`It must be one of ${JOB_STATES.join(', ')}.`);
  return state;
}

async function showList(output: Output, api: ApiClient, query: ListOptions): Promise<void> {
  const page = await api.get('/v1/deletions', query);
  const filters = [query.state && `is ${query.state}`, query.reference && 'has that reference'].filter(Boolean);
  const none = filters.length > 0 ? `No job ${filters.join(' and ')}.` : 'There are no jobs.';
  output.result(page, page.deletions.length > 0 ? jobTable(page.deletions) : [none]);
  if (page.next && !output.json) output.note(`There are more. For the next page, add --next ${page.next}`);
}

export function registerStatus(program: Command): void {
  program
    .command('status')
    .description('show a job with its evidence, or list jobs, newest first')
    .argument('[job]', "a job's id", jobId)
    .addOption(waitOption())
    .option('--state <state>', `list only the jobs in one state: ${JOB_STATES.join(', ')}`, jobState)
    .option('--reference <text>', 'list only the jobs with this reference')
    .option('--limit <n>', 'list this many jobs on a page, up to 100 (default: 50)', positiveInteger)
    .option('--next <position>', 'list the page that an earlier one pointed to')
    .action(async (id: string | undefined, { wait, ...query }: ListOptions & { wait?: true }, command: Command) => {
      const [listOption] = Object.keys(query);
      if (id && listOption) throw misuse(`--${listOption} is for the list. Leave out either it or the job.`);
      if (!id && wait) throw misuse('--wait needs a job.');
      const output = outputOf(command);
      const api = apiOf(command);
      if (id) await showJob(output, api, await api.get(`/v1/deletions/${id}`), wait);
      else await showList(output, api, query);
    });
}
