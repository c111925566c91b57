import { afterAll, beforeAll } from 'vitest';
import { openRig } from './rig.js';
import { failuresOf, trial } from './trial.js';

export function useRig(options) {
  let rig;
  beforeAll(async () => {
    rig = await openRig(options);
  });
  afterAll(() => rig?.close());
  return () => rig;
}

export async function failuresIn(rig, seeds, tamper?) {
  const failures = [];
  for (const seed of seeds) failures.push(...failuresOf(await trial(rig, seed, tamper)));
  return failures;
}
