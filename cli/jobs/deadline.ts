import type { DeadlineState } from '../../lib/deletion/model/due-by.js';
import type { JobSummary } from '../../lib/deletion/queries/view.js';
import { type Line, type Span, styled } from '../output.js';

const LABELS: Readonly<Record<DeadlineState, Span>> = {
  'on-track': 'not yet due',
  'at-risk': styled('yellow', 'AT RISK'),
  missed: styled('red', 'LATE'),
  met: styled('green', 'on time'),
  withdrawn: styled('red', 'certificate withdrawn'),
  cancelled: styled('dim', 'ended before it was due'),
};

/** `prefix` takes the label's style. */
export function deadlineSpan({ deadline }: Pick<JobSummary, 'deadline'>, prefix = ''): Span {
  if (!deadline) return '';
  const label = LABELS[deadline];
  return typeof label === 'string' ? prefix + label : styled(label.style, prefix + label.text);
}

/** What whoever submitted a request must know of its dates. `asked` is the request's `receivedAt`. */
export function deadlineWarnings(job: JobSummary, asked: string | undefined): Line[] {
  const { receivedAt, eraseAfter, dueBy, state } = job;
  const ignored = asked !== undefined && asked !== receivedAt;
  const tooLate = dueBy !== undefined && dueBy <= eraseAfter && state === 'ACCEPTED';
  return [
    ...(ignored ? [`The tenant has a job already, which keeps its own date: it was received at ${receivedAt}.`] : []),
    ...(tooLate
      ? [`This job will miss its deadline: it is due by ${dueBy}, and erases nothing before ${eraseAfter}.`]
      : []),
  ].map((warning) => styled('yellow', warning));
}
