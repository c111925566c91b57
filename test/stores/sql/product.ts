import { expect } from 'vitest';
import { realWorld } from '../../support/real-world.js';

export const saying = (...parts) => expect.stringMatching(new RegExp(parts.join('.*')));

/** Makes a database and a world whose catalog has one resource for each key of `tables`, named after its table. */
export const productOn =
  (createDatabase) =>
  async (definition, tables, { others = {}, ...rest } = {}) => {
    const db = await createDatabase(definition);
    const catalogOf = (each) => {
      const entries = Object.entries(each).map(([name, fields]) => [name, db.resource(name, fields)]);
      return { resources: { ...Object.fromEntries(entries), ...others }, ...rest };
    };
    const { rows } = db;
    const world = await realWorld(catalogOf(tables));

    return {
      ...{ db, world, rows },
      /** Closes the tenant, which must block with every row as it was. */
      async blocked(tenantId = 'acme', fields = {}) {
        const before = await rows();
        const job = await world.close(tenantId, fields);
        expect([job.state, await rows()]).toEqual(['BLOCKED', before]);
        const { obstacles = [] } = (await world.act(job.deletionJobId, 'reveal')).body;
        return { ...job, obstacles, detail: obstacles[0]?.detail ?? job.detail };
      },
      /** Closes the tenant, and returns the rows that are left. */
      async close(tenantId = 'acme') {
        const { state, detail } = await world.close(tenantId);
        expect({ state, detail }).toEqual({ state: 'VERIFIED' });
        return rows();
      },
      /** Deploys these changes and resumes the job, which must then verify. Returns the rows that are left. */
      async fix({ deletionJobId }, changes) {
        world.deploy(catalogOf({ ...tables, ...changes }));
        const { state, detail } = await world.actAndDrain(deletionJobId, 'resume', { useCurrentCatalog: true });
        expect({ state, detail }).toEqual({ state: 'VERIFIED' });
        return rows();
      },
    };
  };
