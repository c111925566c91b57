import { inParallel } from '../../core/in-parallel.js';
import { ifWithheld, type Permit } from '../shared/permit.js';
import type { Erased } from '../store.js';
import { NODES_AT_ONCE, type Primary } from './topology.js';

/** One pipeline of commands that remove `size` keys or members. */
export interface Step {
  readonly primary: Primary;
  readonly size: number;
  /** Returns how many of them were there. */
  send(): Promise<number>;
}

/** So that the server has one to work on while the client prepares the next. */
const STEPS_IN_FLIGHT = 2;
const WAIT_MS = '1000';

export const sum = (counts: readonly number[]): number => counts.reduce((total, count) => total + count, 0);

function total(parts: readonly Erased[]): Erased {
  return {
    deleted: sum(parts.map((part) => part.deleted)),
    alreadyAbsent: sum(parts.map((part) => part.alreadyAbsent)),
  };
}

async function removeOn(
  { connection, acknowledged }: Primary,
  steps: Step[],
  permit: Permit | undefined,
): Promise<Erased> {
  const take = async ({ size, send }: Step): Promise<Erased> => {
    await permit?.();
    const deleted = await send();
    return { deleted, alreadyAbsent: size - deleted };
  };
  const parts = await inParallel(steps, STEPS_IN_FLIGHT, (step) => take(step).catch(ifWithheld(total([]))));
  // This holds the eraser to the replicas' pace; the verifier insists that they caught up. Serverless caches lack WAIT.
  if (acknowledged.length > 0) {
    await connection.attempt(/^ERR unknown command/, 'WAIT', String(acknowledged.length), WAIT_MS);
  }
  return total(parts);
}

export async function removeAll(all: readonly Step[], permit: Permit | undefined): Promise<Erased> {
  const steps = all.filter(({ size }) => size > 0);
  const stepsOn = (primary: Primary): Step[] => steps.filter((step) => step.primary === primary);
  const primaries = [...new Set(steps.map(({ primary }) => primary))];
  return total(await inParallel(primaries, NODES_AT_ONCE, (primary) => removeOn(primary, stepsOn(primary), permit)));
}
