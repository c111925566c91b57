import type { Catalog, Target } from '../../catalog/catalog.js';
import { stagesOf } from '../../stores/sql/stages.js';
import type { EraseOrder } from '../model/order.js';

/** What a job and a plan both say of a resource. */
export type ResourceOutline = {
  /** The resource's name in the catalog, or `name@replica`. */
  readonly name: string;
  readonly kind: string;
  readonly location: string;
  readonly owner?: string;
  readonly phase: Target['phase'];
  /** From 1. It is higher than that of all that it waits for. Tables whose foreign keys form a cycle share one. */
  readonly step: number;
  /** All that the catalog puts before it, and the tables whose foreign keys point at it. */
  readonly waitsFor: readonly string[];
  /** The resources whose values locate its items, through a link or a foreign key. */
  readonly linkedTo?: readonly string[];
};

function sourcesByResource({ links, linkUses }: Catalog): Map<string, Set<string>> {
  const sources = new Map(links.map(({ id, resource }) => [id, resource]));
  const byResource = new Map<string, Set<string>>();
  for (const { resource, link } of linkUses) {
    byResource.set(resource, (byResource.get(resource) ?? new Set<string>()).add(sources.get(link) as string));
  }
  return byResource;
}

/** In the order of erasure, which is the catalog's own unless foreign keys change it. */
export function outlinesOf(catalog: Catalog, order: EraseOrder): Map<Target, ResourceOutline> {
  const sources = sourcesByResource(catalog);
  const outlines = new Map<Target, ResourceOutline>();
  const stages = stagesOf(catalog.targets, (target) => order.directlyBefore(target));
  let lastStep = 0;
  for (const phase of ['primary', 'derived']) {
    const lastOfEarlierPhase = lastStep;
    for (const stage of stages.filter(([first]) => order.phaseOf(first as Target) === phase)) {
      const before = (target: Target): Target[] => order.directlyBefore(target).filter((each) => !stage.includes(each));
      const step =
        1 + Math.max(lastOfEarlierPhase, ...stage.flatMap(before).map((each) => outlines.get(each)?.step ?? 0));
      lastStep = Math.max(lastStep, step);
      for (const target of stage) {
        const { id, resource, config, place, waitsFor } = target;
        const linkedTo = sources.get(resource);
        outlines.set(target, {
          name: id,
          kind: config.kind,
          location: place.location,
          owner: config.owner,
          phase: order.phaseOf(target),
          step,
          waitsFor: [...new Set([...waitsFor, ...before(target).map((each) => each.id)])],
          linkedTo: linkedTo && [...linkedTo],
        });
      }
    }
  }
  return outlines;
}
