import { expect, test } from 'vitest';
import { seedsFrom } from '../simulation/launch.js';
import { failuresIn, useRig } from './suite.js';

const rig = useRig({ servers: false });

test('P4: in DynamoDB and S3, a mistake blocks before anything is erased, and a correct catalog verifies', async () => {
  expect(await failuresIn(rig(), seedsFrom(1, 15))).toEqual([]);
}, 600_000);

test('without coverage, the same check finds a VERIFIED job with data left', async () => {
  const report = { findings: [], items: 1, own: {}, notSearched: [] };
  const blind = (world) => {
    world.deps.openCoverage = () => ({ page: async () => ({ reads: 0, report }), close: async () => {} });
  };
  expect(await failuresIn(rig(), seedsFrom(1, 3), blind)).toContainEqual(expect.stringContaining('data left'));
});
