import type { SurveyedResource } from '../../lib/deletion/actions/survey/summary.js';
import type { Plan } from '../../lib/deletion/queries/plan.js';
import { EXIT, type ExitCode } from '../errors.js';
import { indent, type Line, paragraphs, type Span, sparseTable, styled, table } from '../output.js';
import { counted, formatCount, sharedItemsStay, totalOf } from './counts.js';
import { someNames, withDirectWaits } from './names.js';
import { obstacleLines } from './obstacles.js';
import { shortTime } from './render.js';

const ISOLATION: Readonly<Record<SurveyedResource['isolation']['enforcedBy'], string>> = {
  iam: 'IAM',
  query: 'the query',
  'your-code': 'your code',
};
const NAMES_IN_A_CELL_WIDTH = 32;

/** A store that cannot prove absence reports a complete check, but its count of zero proves nothing. */
function unchecked({ resources, blockers }: Plan): SurveyedResource[] {
  const unverifiable = blockers.filter(({ reason }) => reason === 'unverifiable').map(({ resource }) => resource);
  return resources.filter(({ name, complete }) => !complete || unverifiable.includes(name));
}

export function exitCodeOf(plan: Plan): ExitCode {
  if (plan.blockers.length > 0) return EXIT.jobStopped;
  return unchecked(plan).length > 0 ? EXIT.incomplete : EXIT.success;
}

function countOf({ count }: SurveyedResource, complete: boolean): Span {
  if (count === undefined) return complete ? 'complete' : styled('yellow', 'incomplete');
  if (complete) return formatCount(count);
  return styled('yellow', count > 0 ? `at least ${formatCount(count)}` : 'unknown');
}

function whatWouldStay({ anonymises, shared }: SurveyedResource): string {
  if (anonymises) return 'all, anonymised';
  return shared ? `${formatCount(shared)} shared` : '';
}

function whatWouldStayNotes({ resources }: Plan): string[] {
  const shared = totalOf(resources, 'shared');
  const anonymising = resources.filter(({ anonymises }) => anonymises).length;
  const keep = anonymising === 1 ? 'keeps its' : 'keep their';
  return [
    ...(shared > 0 ? [`Shared: ${sharedItemsStay(shared)}. ITEMS does not count what is shared.`] : []),
    ...(anonymising > 0
      ? [`Anonymised: ${counted(anonymising, 'resource')} ${keep} items, and a job overwrites some of their fields.`]
      : []),
  ];
}

function resourceLines(plan: Plan): Line[] {
  const partial = new Set(unchecked(plan).map(({ name }) => name));
  const retained = plan.exceptions.filter(({ kind }) => kind === 'retain').map(({ name }) => name);
  const hasCounts = plan.resources.some(({ count }) => count !== undefined);
  const rows = withDirectWaits(plan.resources).map((resource) => [
    resource.name,
    countOf(resource, !partial.has(resource.name)),
    whatWouldStay(resource),
    // A replica is named `resource@replica`.
    retained.includes(resource.name.replace(/@.*/, '')) ? 'retained' : resource.phase,
    someNames(resource.waitsFor, NAMES_IN_A_CELL_WIDTH),
    resource.location,
  ]);
  return [
    ...sparseTable(['resource', hasCounts ? 'items' : 'check', 'stays', 'phase', 'waits for', 'location'], rows),
    ...whatWouldStayNotes(plan),
  ];
}

function isolationLines({ resources }: Plan): Line[] {
  const groups = new Map<string, string[]>();
  for (const { name, isolation } of resources) {
    const how = `By ${ISOLATION[isolation.enforcedBy]}. ${isolation.detail}`;
    groups.set(how, [...(groups.get(how) ?? []), name]);
  }
  return [
    'How other tenants are kept safe:',
    ...indent([...groups].flatMap(([how, names]) => [someNames(names), styled('dim', `  ${how}`)])),
  ];
}

function roughTime(seconds: number): string {
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${formatCount(Math.round(seconds / 3600))} h`;
}

function price(dollars: number | undefined): string {
  if (dollars === undefined) return '';
  return dollars < 0.01 ? 'under $0.01' : dollars.toLocaleString('en-US', { style: 'currency', currency: 'USD' });
}

function searchLines({ searches }: Plan): Line[] {
  if (searches.length === 0) return [];
  const rows = searches.map(({ resources, reads, unit, readsPerSecond, estimate }) => [
    someNames(resources, NAMES_IN_A_CELL_WIDTH),
    estimate
      ? `${formatCount(estimate.reads)} ${unit}`
      : styled('yellow', `unknown: ${formatCount(reads)} ${unit} so far`),
    `${formatCount(readsPerSecond)}/s`,
    estimate ? roughTime(estimate.seconds) : '',
    price(estimate?.dollars),
  ]);
  return [
    'A job searches each whole store twice. In all, that should take:',
    ...indent(sparseTable(['store of', 'reads', 'limit', 'time', 'list price'], rows)),
  ];
}

function keptLines({ exceptions }: Plan): Line[] {
  if (exceptions.length === 0) return [];
  return table(
    ['exception', 'kind', 'kept for', 'approved by', 'covers'],
    exceptions.map((each) => [
      each.name,
      each.kind,
      each.keptFor,
      each.approvedBy ?? '',
      someNames(each.covers, NAMES_IN_A_CELL_WIDTH),
    ]),
  );
}

function verdictLines(plan: Plan): Line[] {
  const { blockers } = plan;
  const partial = unchecked(plan).map(({ name }) => name);
  if (blockers.length + partial.length === 0) return [styled('green', 'Nothing would block a job today.')];
  const incomplete = [
    styled('yellow', `Incomplete: ${counted(partial.length, 'resource')} could not be checked to the end.`),
    `There may be more data, and more that would block, in: ${someNames(partial, NAMES_IN_A_CELL_WIDTH)}`,
  ];
  return paragraphs(
    blockers.length > 0 ? [styled('red', 'A job would be blocked.'), ...obstacleLines(blockers)] : [],
    partial.length > 0 ? incomplete : [],
  );
}

/** Resources are in the order of erasure. */
export function planLines(plan: Plan): Line[] {
  return paragraphs(
    [`Catalog ${plan.catalogVersion}`, `A job submitted now erases nothing before ${shortTime(plan.eraseAfter)}.`],
    resourceLines(plan),
    searchLines(plan),
    keptLines(plan),
    isolationLines(plan),
    verdictLines(plan),
  );
}
