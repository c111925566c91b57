import {
  AlarmStatusWidget,
  AlarmStatusWidgetSortBy,
  Dashboard,
  GraphWidget,
  type Metric,
} from 'aws-cdk-lib/aws-cloudwatch';
import type { Construct } from 'constructs';
import type { Catalog } from '../../lib/catalog/catalog.js';
import type { Metric as Emitted } from '../../lib/core/telemetry.js';
import * as deletion from '../../lib/deletion/metrics.js';
import * as lease from '../../lib/lease/metrics.js';
import * as settlement from '../../lib/settlement/metrics.js';
import * as reconciliation from '../../lib/settlement/reconciliation/metrics.js';
import type { Alarms } from './alarms/alarms.js';
import { apiMetric } from './alarms/api.js';
import { kindsIn } from './alarms/deletion.js';
import { leasesOf } from './alarms/settlement.js';
import { BundledFunction } from './bundled-function.js';
import type { Platform } from './platform.js';

export interface DashboardProps {
  readonly platform: Platform;
  readonly alarms: Alarms;
  readonly apiId: string;
  readonly catalog: Catalog;
}

const FULL_WIDTH = 24;

function graph(title: string, statistic: string, metrics: readonly Metric[]): GraphWidget {
  return new GraphWidget({ title, width: FULL_WIDTH / 3, left: metrics.map((metric) => metric.with({ statistic })) });
}

function deletionGraphs({ alarms, catalog }: DashboardProps): GraphWidget[] {
  const own = (...metrics: Emitted[]): Metric[] => metrics.map((metric) => alarms.emitted(metric));
  const byKind = (metric: Emitted<'Kind'>): Metric[] =>
    kindsIn(catalog).map((Kind) => alarms.emitted(metric, { Kind }).with({ label: Kind }));
  const { JOBS_RUNNING, JOBS_RETRYING, JOBS_WAITING, JOBS_BLOCKED, JOBS_CAME_BACK, JOBS_FAILED } = deletion;
  const { JOBS_ACCEPTED, JOBS_VERIFIED, CERTIFICATES_WITHDRAWN, EXCEPTIONS_OVERDUE } = deletion;
  return [
    graph('Jobs', 'Maximum', own(JOBS_RUNNING, JOBS_RETRYING, JOBS_WAITING, JOBS_BLOCKED, JOBS_CAME_BACK, JOBS_FAILED)),
    graph('Outcomes', 'Sum', own(JOBS_ACCEPTED, JOBS_VERIFIED, CERTIFICATES_WITHDRAWN, EXCEPTIONS_OVERDUE)),
    graph('Time to verified, p90', 'p90', own(deletion.TIME_TO_VERIFIED)),
    graph('Resources remaining', 'Maximum', own(deletion.RESOURCES_REMAINING)),
    graph('Items erased', 'Sum', byKind(deletion.ITEMS_ERASED)),
    graph('Global pause', 'Maximum', own(deletion.PAUSED, deletion.BRAKE_TRIPPED)),
    graph('Jobs failing on a store', 'Maximum', byKind(deletion.JOBS_FAILING_ON_STORE)),
    graph('Store faults', 'Sum', byKind(deletion.STORE_FAULTS)),
    graph('Store throttles', 'Sum', byKind(deletion.STORE_THROTTLES)),
  ];
}

function platformGraphs(scope: Construct, { platform, alarms, apiId }: DashboardProps): GraphWidget[] {
  const queues = Object.entries(platform.queues);
  const functions = scope.node.findAll().filter((each) => each instanceof BundledFunction);
  const byFunction = (name: string): Metric[] =>
    functions.map((each) => each.function.metric(name, { label: each.node.scope?.node.id }));
  const { table } = platform.state;
  return [
    graph('API requests', 'Sum', [apiMetric(apiId, 'Count'), apiMetric(apiId, '4xx'), apiMetric(apiId, '5xx')]),
    graph('API latency, p99', 'p99', [apiMetric(apiId, 'Latency')]),
    graph('Longest wait', 'Maximum', [
      alarms.emitted(deletion.COORDINATOR_LAG),
      ...queues.map(([label, { queue }]) => queue.metricApproximateAgeOfOldestMessage({ label })),
    ]),
    graph(
      'Dead letters',
      'Maximum',
      queues.map(([label, { deadLetters }]) => deadLetters.metricApproximateNumberOfMessagesVisible({ label })),
    ),
    graph('Function errors', 'Sum', byFunction('Errors')),
    graph('Function and control table throttles', 'Sum', [
      ...byFunction('Throttles'),
      table.metric('ReadThrottleEvents'),
      table.metric('WriteThrottleEvents'),
    ]),
  ];
}

function settlementGraphs({ alarms, catalog }: DashboardProps): GraphWidget[] {
  if (!catalog.settlement) return [];
  const leases = leasesOf(catalog.settlement);
  const own = (...metrics: Emitted[]): Metric[] => metrics.map((metric) => alarms.emitted(metric));
  const byLease = (...metrics: Emitted<'Lease'>[]): Metric[] =>
    metrics.flatMap((metric) => leases.map((Lease) => alarms.emitted(metric, { Lease })));
  const { ENTRIES_BOOKED, STATEMENTS_WRITTEN, PAYOUTS_REVERSED, PAYOUTS_STUCK, ACCOUNTS_SET_ASIDE } = settlement;
  return [
    graph('Settlement runs', 'Sum', byLease(settlement.SETTLEMENT_RUNS)),
    graph('Settlement lag', 'Maximum', own(settlement.SETTLEMENT_LAG)),
    graph('Ledger', 'Sum', own(ENTRIES_BOOKED, STATEMENTS_WRITTEN, PAYOUTS_REVERSED)),
    graph('Lease trouble', 'Sum', byLease(lease.LEASE_RENEWAL_FAILURES, lease.LEASE_TAKEOVERS)),
    graph('Lease renewal latency, p99', 'p99', byLease(lease.LEASE_RENEWAL_LATENCY)),
    graph(
      'Money that needs a person',
      'Maximum',
      own(
        PAYOUTS_STUCK,
        settlement.PAYOUTS_AWAITING_APPROVAL,
        ACCOUNTS_SET_ASIDE,
        settlement.LEDGERS_FAILED,
        reconciliation.RECONCILIATION_DIFFERENCES,
      ),
    ),
  ];
}

/** Shows the alarms and functions that `scope` has by now, so it is made last. */
export function addDashboard(scope: Construct, props: DashboardProps): void {
  const status = new AlarmStatusWidget({
    alarms: props.alarms.all,
    sortBy: AlarmStatusWidgetSortBy.STATE_UPDATED_TIMESTAMP,
    width: FULL_WIDTH,
    height: 6,
  });
  const graphs = [...deletionGraphs(props), ...platformGraphs(scope, props), ...settlementGraphs(props)];
  new Dashboard(scope, 'Dashboard', { widgets: [[status], graphs] });
}
