import type { Catalog } from '../../../lib/catalog/catalog.js';
import { DAY, HOUR, MINUTE, SECOND } from '../../../lib/core/duration.js';
import { WORK_QUEUES } from '../../../lib/core/ports.js';
import {
  BRAKE_TRIPPED,
  COORDINATOR_LAG,
  ENABLING_FAILURES,
  EXCEPTIONS_OVERDUE,
  JOBS_AT_RISK,
  JOBS_BLOCKED,
  JOBS_CAME_BACK,
  JOBS_FAILED,
  JOBS_FAILING_ON_STORE,
  JOBS_LATE,
  PAUSED,
  SWEEPS,
} from '../../../lib/deletion/metrics.js';
import { OVERDUE_POLL_MS } from '../../../lib/deletion/model/timings.js';
import type { Platform } from '../platform.js';
import type { Alarms } from './alarms.js';
import { whenAny, whenNotEmpty, whenSilent, whenStays } from './triggers.js';

const OUTAGE_JOB_COUNT = 3;

export function kindsIn({ targets }: Catalog): string[] {
  return [...new Set(targets.map(({ config }) => config.kind))];
}

function addOutageAlarms(alarms: Alarms, queues: Platform['queues'], catalog: Catalog): void {
  alarms.page(
    'BrakeTripped',
    whenAny(alarms.emitted(BRAKE_TRIPPED)),
    'Closeout has paused every deletion: too many began in an hour, or its control table is a restored copy.',
  );
  for (const Kind of kindsIn(catalog)) {
    alarms.page(
      `StoreDown-${Kind}`,
      whenStays(alarms.emitted(JOBS_FAILING_ON_STORE, { Kind }), OUTAGE_JOB_COUNT, 15 * MINUTE),
      `For 15 minutes, ${OUTAGE_JOB_COUNT} or more tenants' deletions have been failing on a ${Kind} store.`,
    );
  }
  if (catalog.targets.some(({ signIn }) => signIn)) {
    alarms.page(
      'UsersLockedOut',
      // Longer than the longest wait between two attempts.
      whenAny(alarms.emitted(ENABLING_FAILURES), HOUR),
      'A deletion is failing to enable the users that it disabled, so they cannot sign in.',
    );
  }
  alarms.page(
    'SweepsStopped',
    whenSilent(alarms.emitted(SWEEPS), 15 * MINUTE),
    'No sweep has finished for 15 minutes. Waiting deletions will not start, and the other deletion alarms are blind.',
  );
  alarms.page(
    'JobsStalled',
    // Longer than the 12 minutes after which SQS delivers a failed message again.
    whenStays(alarms.emitted(COORDINATOR_LAG), (15 * MINUTE) / SECOND, 15 * MINUTE),
    'A deletion is due, and the coordinator is not advancing it.',
  );
  for (const name of WORK_QUEUES) {
    alarms.page(
      `QueueStalled-${name}`,
      // By then a single bad message has gone to the dead-letter queue.
      whenStays(queues[name].queue.metricApproximateAgeOfOldestMessage(), HOUR / SECOND, 15 * MINUTE),
      `Tasks have waited in the ${name} queue for over an hour.`,
    );
  }
}

export function addDeletionAlarms(alarms: Alarms, queues: Platform['queues'], catalog: Catalog): void {
  addOutageAlarms(alarms, queues, catalog);
  alarms.ticket('JobsBlocked', whenAny(alarms.emitted(JOBS_BLOCKED)), 'A deletion waits for a decision.');
  alarms.ticket('JobsFailed', whenAny(alarms.emitted(JOBS_FAILED)), 'A deletion has failed, and waits to be resumed.');
  alarms.ticket(
    'DataCameBack',
    whenAny(alarms.emitted(JOBS_CAME_BACK)),
    "A certified tenant's data has come back, so its certificate is withdrawn.",
  );
  alarms.ticket(
    'ExceptionsOverdue',
    // The alarm stays on from one check to the next.
    whenAny(alarms.emitted(EXCEPTIONS_OVERDUE), OVERDUE_POLL_MS + 2 * HOUR),
    'A backup or a lock has outlived the date on a certificate.',
  );
  if (catalog.policy.deadline) {
    alarms.ticket('DeadlineAtRisk', whenAny(alarms.emitted(JOBS_AT_RISK)), 'A deletion may miss its deadline.');
    alarms.ticket('DeadlineMissed', whenAny(alarms.emitted(JOBS_LATE)), 'A deletion was not verified by its deadline.');
  }
  alarms.ticket('LeftPaused', whenStays(alarms.emitted(PAUSED), 1, DAY), 'Every deletion has been paused for a day.');
  for (const [name, { deadLetters }] of Object.entries(queues)) {
    alarms.ticket(`DeadLetters-${name}`, whenNotEmpty(deadLetters), `The ${name} queue has dead letters.`);
  }
}
