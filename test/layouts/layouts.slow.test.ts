import { expect, test } from 'vitest';
import { seedsFrom } from '../simulation/launch.js';
import { failuresIn, useRig } from './suite.js';

const rig = useRig({ servers: true });

test('P4: in every store, a mistake blocks before anything is erased, and a correct catalog verifies', async () => {
  expect(await failuresIn(rig(), seedsFrom(38, 60))).toEqual([]);
}, 1_200_000);
