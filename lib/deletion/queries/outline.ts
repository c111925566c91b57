import type { Target } from '../../catalog/catalog.js';
import type { EraseOrder } from '../model/order.js';

/** What a job and a plan both say of a resource. */
export type ResourceOutline = {
  /** The resource's name in the catalog, or `name@replica`. */
  readonly name: string;
  readonly kind: string;
  readonly location: string;
  readonly owner?: string;
  readonly phase: Target['phase'];
  readonly waitsFor: readonly string[];
};

export function outlineOf(target: Target, order: EraseOrder): ResourceOutline {
  const { id, config, place, waitsFor } = target;
  return {
    name: id,
    kind: config.kind,
    location: place.location,
    owner: config.owner,
    phase: order.phaseOf(target),
    waitsFor,
  };
}
