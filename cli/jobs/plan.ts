import type { SurveyedResource } from '../../lib/deletion/actions/survey/summary.js';
import type { Plan } from '../../lib/deletion/queries/plan.js';
import { EXIT, type ExitCode } from '../errors.js';
import { indent, type Line, paragraphs, type Span, sparseTable, styled, table } from '../output.js';
import { counted, formatCount, sharedItemsStay, totalOf } from './counts.js';
import { lineWidth, wrapped } from './fit.js';
import { someNames } from './names.js';
import { obstacleLines } from './obstacles.js';
import { orderLines } from './plan-order.js';
import { roughTime } from './rates.js';
import { shortTime } from './render.js';

const ISOLATION: Readonly<Record<SurveyedResource['isolation']['enforcedBy'], string>> = {
  iam: 'IAM',
  query: 'the query',
  'your-code': 'your code',
};
/** About what a line has besides its list of names. */
const OTHER_COLUMNS_WIDTH = 72;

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

function resourceLines(plan: Plan, width: number): Line[] {
  const partial = new Set(unchecked(plan).map(({ name }) => name));
  const retained = plan.exceptions.filter(({ kind }) => kind === 'retain').map(({ name }) => name);
  const hasCounts = plan.resources.some(({ count }) => count !== undefined);
  const cells = (resource: SurveyedResource): Span[] => [
    countOf(resource, !partial.has(resource.name)),
    whatWouldStay(resource),
    // A replica is named `resource@replica`.
    retained.includes(resource.name.replace(/@.*/, '')) ? 'retained' : resource.phase,
  ];
  return [
    ...orderLines(plan.resources, { headings: [hasCounts ? 'items' : 'check', 'stays', 'phase'], cells }, width),
    ...whatWouldStayNotes(plan).flatMap((note) => wrapped(note, width)),
  ];
}

function isolationLines({ resources }: Plan, width: number): Line[] {
  const groups = new Map<string, string[]>();
  for (const { name, isolation } of resources) {
    const how = `By ${ISOLATION[isolation.enforcedBy]}. ${isolation.detail}`;
    groups.set(how, [...(groups.get(how) ?? []), name]);
  }
  return [
    'How other tenants are kept safe:',
    ...indent(
      [...groups].flatMap(([how, names]) => [
        someNames(names, width - 16),
        ...wrapped(how, width - 4).map((line) => styled('dim', `  ${line}`)),
      ]),
    ),
  ];
}

function price(dollars: number | undefined): string {
  if (dollars === undefined) return '';
  return dollars < 0.01 ? 'under $0.01' : dollars.toLocaleString('en-US', { style: 'currency', currency: 'USD' });
}

function searchLines({ searches }: Plan, width: number): Line[] {
  if (searches.length === 0) return [];
  const rows = searches.map(({ resources, reads, unit, readsPerSecond, estimate }) => [
    someNames(resources, width - OTHER_COLUMNS_WIDTH),
    estimate
      ? `${formatCount(estimate.reads)} ${unit}`
      : styled('yellow', `unknown: ${formatCount(reads)} ${unit} so far`),
    `${formatCount(readsPerSecond)}/s`,
    estimate ? roughTime(estimate.seconds) : '',
    price(estimate?.dollars),
  ]);
  return [
    'A job reads each whole store two or three times. Alone, that should take:',
    ...indent(sparseTable(['store of', 'reads', 'limit', 'time', 'list price'], rows)),
  ];
}

function keptLines({ exceptions }: Plan, width: number): Line[] {
  if (exceptions.length === 0) return [];
  return table(
    ['exception', 'kind', 'kept for', 'approved by', 'covers'],
    exceptions.map((each) => [
      each.name,
      each.kind,
      each.keptFor,
      each.approvedBy ?? '',
      someNames(each.covers, width - OTHER_COLUMNS_WIDTH),
    ]),
  );
}

function verdictLines(plan: Plan, width: number): Line[] {
  const { blockers } = plan;
  const partial = unchecked(plan).map(({ name }) => name);
  if (blockers.length + partial.length === 0) return [styled('green', 'Nothing would block a job today.')];
  const incomplete = [
    styled('yellow', `Incomplete: ${counted(partial.length, 'resource')} could not be checked to the end.`),
    `There may be more data, and more that would block, in: ${someNames(partial, width - OTHER_COLUMNS_WIDTH)}`,
  ];
  return paragraphs(
    blockers.length > 0 ? [styled('red', 'A job would be blocked.'), ...obstacleLines(blockers)] : [],
    partial.length > 0 ? incomplete : [],
  );
}

export function planLines(plan: Plan, width: number = lineWidth()): Line[] {
  return paragraphs(
    [`Catalog ${plan.catalogVersion}`, `A job submitted now erases nothing before ${shortTime(plan.eraseAfter)}.`],
    resourceLines(plan, width),
    searchLines(plan, width),
    keptLines(plan, width),
    isolationLines(plan, width),
    verdictLines(plan, width),
  );
}
