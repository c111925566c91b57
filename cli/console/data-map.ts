// Each store with what is erased, linked, retained, declared or unaccounted for. What needs a person comes first.
import { html } from 'hono/html';
import type { StoreView } from '../../lib/deletion/queries/stores.js';
import type { JobView, ObstacleView, ResourceView } from '../../lib/deletion/queries/view.js';
import {
  counted,
  doneLabel,
  findingLabel,
  formatCount,
  stateLabel,
  totalOf,
  whatStaysNotes,
  workDone,
} from '../jobs/counts.js';
import { someNames } from '../jobs/names.js';
import { isDone, urgencyOf } from './graph.js';
import { badge, type Cell, disclosure, folded, type Markup, text, time, toneOf, withNote } from './parts.js';

const ROWS_SHOWN = 8;
const STORES_SHOWN = 12;
/** With no more resources than this, every store starts open. */
const SMALL_JOB = 12;
const UNACCOUNTED = 'unaccounted for';

interface MappedStore extends Omit<StoreView, 'resources'> {
  readonly resources: readonly ResourceView[];
  readonly findings: readonly ObstacleView[];
}

function retentionOf(
  { exceptions }: JobView,
  { name, state }: ResourceView,
): JobView['exceptions'][number] | undefined {
  const isKept = state === 'pending' || state === 'excepted';
  return exceptions.find(({ kind, covers }) => isKept && kind === 'retain' && covers.includes(name));
}

function labelOf(job: JobView, resource: ResourceView): string {
  return retentionOf(job, resource) ? 'retained' : stateLabel(resource, job);
}

function row(name: Cell, label: string, what: Cell, checked?: Cell): Markup {
  return html`<li><div>${name}</div><div>${badge(label)}</div><div>${what}</div><div>${checked}</div></li>`;
}

function resourceRow(job: JobView, resource: ResourceView): Markup {
  const { name, location, owner, linkedTo, shared, alreadyAbsent, evidence } = resource;
  const retention = retentionOf(job, resource);
  const isOutdated = (evidence.lastCheckedAt ?? '') < (job.replayedAt ?? '');
  const about = [
    resource.description,
    linkedTo && `linked to ${someNames(linkedTo, 40)}`,
    owner && `owner: ${owner}`,
  ].filter(Boolean);
  const rest = [
    shared && `${formatCount(shared)} shared`,
    alreadyAbsent && `${formatCount(alreadyAbsent)} gone already`,
  ];
  return row(
    html`${text(name)} ${about.length > 0 && html`<span class="quiet">${text(about.join(' · '))}</span>`}${withNote('', location)}`,
    labelOf(job, resource),
    retention
      ? withNote('kept until', time(retention.until))
      : withNote(workDone(resource), rest.filter(Boolean).join(', ')),
    evidence.lastFinding &&
      withNote(
        `${isOutdated ? 'before the replay' : 'last check'}: ${findingLabel(resource)}`,
        time(evidence.lastCheckedAt),
      ),
  );
}

/** A sealed finding has no name to show, so those are only counted. */
function findingRows(findings: readonly ObstacleView[]): Markup[] {
  const sealed = findings.filter((finding) => finding.sealed).length;
  const note = 'A name may hold a tenant’s id, so only closeout reveal shows it.';
  return [
    ...(sealed > 0 ? [row(withNote(counted(sealed, 'sealed finding'), note), UNACCOUNTED, undefined)] : []),
    ...findings
      .filter((each) => !each.sealed)
      .map(({ name, detail }) => row(withNote(name, detail), UNACCOUNTED, undefined)),
  ];
}

function tally(job: JobView, { resources, declared, findings }: MappedStore): Markup[] {
  const counts = new Map([[UNACCOUNTED, findings.length]]);
  for (const label of resources.map((each) => labelOf(job, each))) counts.set(label, (counts.get(label) ?? 0) + 1);
  counts.set('linked', resources.filter(({ linkedTo }) => linkedTo).length).set('declared', declared.length);
  const plural = (label: string, count: number): string => (count > 1 ? label.replace('holds', 'hold') : label);
  return [...counts]
    .filter(([, count]) => count > 0)
    .map(([label, count]) => badge(`${formatCount(count)} ${plural(label, count)}`, toneOf(label)));
}

function searchNote({ search }: MappedStore): Markup | undefined {
  if (!search) return undefined;
  const ownerless = search.ownerless ? `, of which ${formatCount(search.ownerless)} belong to no tenant` : '';
  return html`<small>Searched whole at ${time(search.at)}: ${counted(search.items, 'item')}${ownerless}.</small>`;
}

/** Lower is more urgent. */
function urgencyOfStore({ findings, resources: [first] }: MappedStore): number {
  return findings.length > 0 || !first ? -1 : urgencyOf(first);
}

function storePart(job: JobView, store: MappedStore): Markup {
  const { name, kind, resources, declared, findings } = store;
  const id = `store ${resources.map((each) => each.name).sort()[0]}`;
  const deleted = totalOf(resources, 'deleted');
  const list = (rows: readonly Markup[]): Markup => html`<ul class="rows">${rows}</ul>`;
  const rows = [...findingRows(findings), ...resources.map((resource) => resourceRow(job, resource))];
  const declarations = declared.map(({ match, reason }) => row(withNote(match, reason), 'declared', 'no tenant data'));
  const summary = html`<span class="name"><strong>${text(name)}</strong> <span class="quiet">${text(kind)}</span></span>
<span class="badges">${tally(job, store)}</span><span class="quiet">${deleted > 0 && `${counted(deleted, 'item')} deleted`}</span>`;
  const inside = html`${folded(`${id} rows`, rows, ROWS_SHOWN, 'resource', list)}
${declared.length > 0 && folded(`${id} declared`, declarations, 2, 'declaration', list)}${searchNote(store)}`;
  const isOpen =
    job.resources.length <= SMALL_JOB ||
    resources.length > SMALL_JOB ||
    urgencyOfStore(store) < urgencyOf({ state: 'erasing' });
  return html`<div class="store">${disclosure(id, summary, inside, isOpen)}</div>`;
}

function mapped(job: JobView): MappedStore[] {
  const { stores, resources, obstacles } = job;
  const urgency = (resource: ResourceView): number =>
    urgencyOf(retentionOf(job, resource) ? { state: 'excepted' } : resource);
  const byName = new Map(resources.map((resource) => [resource.name, resource]));
  const drift = obstacles.filter(({ reason }) => reason === 'drift');
  const work = ({ deleted, anonymised = 0, shared = 0 }: ResourceView): number => deleted + anonymised + shared;
  const known = stores.map((store) => ({
    ...store,
    resources: store.resources
      .flatMap((name) => byName.get(name) ?? [])
      .sort((a, b) => urgency(a) - urgency(b) || work(b) - work(a)),
    findings: drift.filter(({ resource }) => store.resources.includes(resource)),
  }));
  const findings = drift.filter(({ resource }) => !byName.has(resource));
  const added = { name: "Not in the job's catalog", kind: '', resources: [], declared: [], findings };
  return [...(findings.length > 0 ? [added] : []), ...known].sort((a, b) => urgencyOfStore(a) - urgencyOfStore(b));
}

export function dataMap(job: JobView): Markup {
  const { resources } = job;
  const done = resources.filter(isDone).length;
  const parts = mapped(job).map((store) => storePart(job, store));
  return html`<p><label><progress max="${resources.length}" value="${done}"></progress>
${done} of ${counted(resources.length, 'resource')} ${doneLabel(resources)}, ${counted(totalOf(resources, 'deleted'), 'item')} deleted</label></p>
<div>${whatStaysNotes(resources).map((note) => html`<p>${note}</p>`)}</div>
${folded('stores', parts, STORES_SHOWN, 'store', (some) => html`<div>${some}</div>`)}`;
}
