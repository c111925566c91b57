import { Option } from 'commander';
import type { JobView } from '../../lib/deletion/queries/view.js';
import type { ApiClient } from '../api-client.js';
import { EXIT } from '../errors.js';
import type { Output } from '../output.js';
import { commandFormatterFor } from '../shell.js';
import { followJob, isStopped } from './follow.js';
import { jobLines } from './render.js';
import { isProvenGone } from './standing.js';

export function waitOption(): Option {
  return new Option('--wait', 'show progress until the job ends or stops');
}

/** Prints a job, having followed it if `wait`, and sets the exit code from its state. */
export async function showJob(output: Output, api: ApiClient, current: JobView, wait = false): Promise<void> {
  let job = current;
  if (wait) {
    output.note(`Following job ${job.deletionJobId}. Ctrl-C stops the waiting, not the job.`);
    job = await followJob(api, job, { report: (line) => output.note(line) });
    output.note('');
  }
  output.result(job, jobLines(job, commandFormatterFor(api)));
  if (isStopped(job)) process.exitCode = EXIT.jobStopped;
  // After --wait, success must mean that the data is gone.
  else if (wait && !isProvenGone(job)) process.exitCode = EXIT.failure;
}
