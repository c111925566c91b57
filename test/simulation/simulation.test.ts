import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { FAULTS } from './faults.js';
import { bundle, seedsFrom, simulate } from './launch.js';

const script = await bundle();

it('keeps every promise over 300 seeds, which meet every fault and mostly end verified and paid', async () => {
  const { violations, totals, faults } = await simulate(script, seedsFrom(1, 300));
  expect(violations).toEqual([]);
  expect(totals.both).toBeGreaterThan(270);
  expect(Object.keys(faults)).toEqual(
    expect.arrayContaining([...Object.keys(FAULTS), 'forgotten key', 'division', 'division of a part', 'shared page']),
  );
});

it('replays a seed exactly, whatever ran before it, and with or without a trace', async () => {
  const seeds = seedsFrom(1, 12);
  const first = await simulate(script, seeds, { traced: true });
  const backwards = await simulate(script, seeds.toReversed(), { traced: true });
  const untraced = await simulate(script, seeds);
  expect(backwards.traces.toReversed()).toEqual(first.traces);
  expect(new Set(first.traces).size).toBe(seeds.length);
  expect(untraced).toEqual({ ...first, traces: [] });
});

it('has a checker that imports nothing of the product', () => {
  const folder = new URL('checker/', import.meta.url);
  const sources = [...readdirSync(folder), '../units.ts'].map((name) => readFileSync(new URL(name, folder), 'utf8'));
  const imported = sources.flatMap((source) => source.match(/(?<=from ')[^']+/g) ?? []);
  expect(new Set(imported.filter((path) => !path.startsWith('./')))).toEqual(new Set(['../units.js']));
});
