import { addedName } from '../../lib/deletion/model/obstacles.js';
import type { Plan } from '../../lib/deletion/queries/plan.js';
import type { JobView } from '../../lib/deletion/queries/view.js';
import { columns, indent, type Line, paragraphs, styled } from '../output.js';
import { counted, formatCount } from './counts.js';

type Obstacle = Plan['blockers'][number];

/** With more tables than this in one database, each gets one line and the advice is given once. */
const TABLES_IN_FULL = 3;

type Listed = Pick<JobView, 'obstacles' | 'obstaclesOmitted'>;

export function isUncatalogued({ uncatalogued }: Obstacle): boolean {
  return uncatalogued === true;
}

function isTable({ name = '' }: Obstacle): boolean {
  return /^(sealed:)?(postgres|mysql):/.test(name);
}

/** The obstacle is in a resource that the deployed catalog has, and the job's own does not. */
export function isInAddedResource({ name, resource }: Obstacle): boolean {
  return resource !== undefined && name === addedName(resource);
}

function notInCatalog(findings: readonly Obstacle[]): string {
  const tables = findings.filter(isTable).length;
  const shapes = findings.length - tables;
  const what = [tables > 0 && counted(tables, 'table'), shapes > 0 && counted(shapes, 'key shape')].filter(Boolean);
  return `${what.join(' and ')} ${findings.length === 1 ? 'is' : 'are'} not in the catalog`;
}

/** Why a job has stopped, and what to do. The API's own words are about the first obstacle alone. */
export function stopSummary(job: JobView): { readonly why?: string; readonly nextAction?: string } {
  const { reason, detail, nextAction, obstacles } = job;
  const [first] = obstacles;
  if (!first || !isUncatalogued(first)) return { why: reason && `${reason}: ${detail}`, nextAction };
  return {
    why: `${reason}: ${job.obstaclesOmitted ? 'at least ' : ''}${notInCatalog(obstacles.filter(isUncatalogued))}.`,
    nextAction: "Add a resource for each, or list it in noTenantData if it holds no tenant's data.",
  };
}

/** What was seen, as labels and values. */
export function findingFacts({ shape, count, examples = [] }: Obstacle): [label: string, value: string][] {
  const facts: [string, string | undefined][] = [
    ['Shape', shape],
    ['Count', count === undefined ? undefined : formatCount(count)],
    ...examples.map((example): [string, string] => ['Example', example]),
  ];
  return facts.filter((fact): fact is [string, string] => fact[1] !== undefined);
}

function toPaste(advice: readonly string[], lines: readonly (string | undefined)[]): Line[] {
  const given = lines.filter((line) => line !== undefined);
  return given.length === 0 ? [] : [...advice.map((text) => styled('dim', text)), ...indent(given)];
}

function linesInFull(obstacle: Obstacle): Line[] {
  const { reason, name, resource, owner, detail, catalogLines: { resources, noTenantData } = {} } = obstacle;
  const place = isInAddedResource(obstacle) ? "not in the job's catalog" : resource !== name && `in ${resource}`;
  const about = [place, owner && `owner: ${owner}`].filter(Boolean);
  return [
    [styled('red', reason), name ? `: ${name}` : '', about.length > 0 ? ` (${about.join('; ')})` : ''],
    ...indent([
      detail,
      ...columns(findingFacts(obstacle).map(([label, value]) => [styled('dim', label), value])),
      ...toPaste([`Check this, and add it under resources and to the exceptions that cover ${resource}:`], [resources]),
      ...toPaste([`${resources ? 'Or, if' : 'If'} it is no tenant's, add this under noTenantData:`], [noTenantData]),
    ]),
  ];
}

function heading(findings: readonly Obstacle[]): Line {
  return [styled('red', 'drift'), `: ${notInCatalog(findings)} (in the store of ${findings[0]?.resource})`];
}

/** One line to paste for each table of one database. */
function tableLines(tables: readonly Obstacle[]): Line[] {
  const suggested = tables.map(({ catalogLines }) => catalogLines?.resources);
  const others = tables.map(({ catalogLines }) => (catalogLines?.resources ? undefined : catalogLines?.noTenantData));
  const suggestedAdvice = [
    "These seem to hold tenants' data. Check each, and add it under resources.",
    `If one holds none, list it in noTenantData instead: - { match: "${tables[0]?.name?.split(':')[0]}:SCHEMA.TABLE", reason: WHY }`,
  ];
  const othersAdvice = [
    'Nothing shows whose the rows of these are. Add a resource for each that holds any data of a tenant.',
    'List the rest in noTenantData, each with its reason:',
  ];
  return [heading(tables), ...indent(paragraphs(toPaste(suggestedAdvice, suggested), toPaste(othersAdvice, others)))];
}

function byResource(obstacles: readonly Obstacle[]): Obstacle[][] {
  const resources = new Set(obstacles.map(({ resource }) => resource));
  return [...resources].map((resource) => obstacles.filter((each) => each.resource === resource));
}

export function obstacleLines(obstacles: readonly Obstacle[]): Line[] {
  const tables = obstacles.filter((each) => isUncatalogued(each) && isTable(each) && each.catalogLines);
  const longLists = byResource(tables).filter(({ length }) => length > TABLES_IN_FULL);
  const listed = new Set(longLists.flat());
  return paragraphs(
    ...longLists.map(tableLines),
    obstacles.filter((obstacle) => !listed.has(obstacle)).flatMap(linesInFull),
  );
}

/** A sealed table or key shape has no name to show, so those of one store are only counted. */
export function jobObstacleLines({ obstacles, obstaclesOmitted }: Listed): Line[] {
  const nameless = obstacles.filter((obstacle) => obstacle.sealed && obstacle.uncatalogued);
  return paragraphs(
    byResource(nameless).map(heading),
    obstacleLines(obstacles.filter((obstacle) => !nameless.includes(obstacle))),
    obstaclesOmitted
      ? [
          `The job had no room to list ${counted(obstaclesOmitted, 'more obstacle')}. To see them too, run doctor or plan.`,
        ]
      : [],
  );
}
