import type { Catalog } from '../../catalog/catalog.js';
import type { Cipher } from '../../core/ports.js';
import { detailsOf } from '../../tasks/evidence.js';
import type { Job, Obstacle } from '../model/job.js';
import { stopOf } from '../model/stage.js';
import { type ObstacleView, obstacleView } from '../queries/view.js';
import type { JobRecords } from '../records.js';
import { type Box, findingId, openBox } from './box.js';
import { withCatalogLines } from './catalog-lines.js';
import { idInSealedName, labelled, labelsIn } from './labels.js';

export interface RevealedFindings {
  /** The job's obstacles, as `doctor` would show them. */
  readonly obstacles?: ObstacleView[];
  /** Further obstacles that the job had no room to list. */
  readonly obstaclesOmitted?: number;
  /** The real name behind each `sealed:` name of the last survey, which the certificate may list. */
  readonly sealedNames?: Readonly<Record<string, string>>;
}

/** A finding about a linked resource can quote one about its source. */
function wholeText(box: Box, text: string): string {
  return labelsIn(text).reduce((whole, id) => {
    const finding = box[id];
    return finding ? whole.replace(labelled(finding.summary, id), () => wholeText(box, finding.text)) : whole;
  }, text);
}

function wholeObstacle(box: Box, obstacle: Obstacle): Obstacle {
  const whole = box[idInSealedName(obstacle.name) ?? ''];
  const { name } = whole ?? obstacle;
  return {
    ...obstacle,
    ...detailsOf(whole ?? obstacle),
    name: name ?? obstacle.name,
    detail: wholeText(box, obstacle.detail),
  };
}

export function revealFindings({ job, tasks }: JobRecords, cipher: Cipher, catalog: Catalog): RevealedFindings {
  const boxes = [...tasks.values()].flatMap(({ results, fault }) => [results.sealed, fault?.sealed]);
  const box: Box = Object.fromEntries(boxes.flatMap((sealed) => Object.entries(openBox(cipher, sealed))));
  const drift = [...tasks.values()].flatMap(({ results }) =>
    Object.values(results.evidence).flatMap((each) => each.drift ?? []),
  );
  const names = drift.flatMap(({ match }) => {
    const name = box[idInSealedName(match) ?? '']?.name;
    return name === undefined ? [] : [[match, name] as const];
  });
  const { obstacles, obstaclesOmitted } = stopOf(job) ?? {};
  return {
    obstacles:
      obstacles &&
      withCatalogLines(
        obstacles.map((obstacle) => obstacleView(wholeObstacle(box, obstacle))),
        catalog,
      ),
    obstaclesOmitted,
    sealedNames: names.length > 0 ? Object.fromEntries(names) : undefined,
  };
}

/** The name by which the job knows what `doctor` or `reveal` calls `name`. */
export function nameInJob(job: Job, cipher: Cipher, name: string): string {
  const id = findingId(cipher, name);
  const known = [...(stopOf(job)?.obstacles ?? []), ...job.attestations];
  return known.find((each) => idInSealedName(each.name) === id)?.name ?? name;
}
