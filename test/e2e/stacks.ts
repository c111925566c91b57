import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CATALOG } from '../../cli/demo/product.js';
import { deploy } from '../../cli/local/deploy.js';
import { scratchFolder } from '../../cli/local/tethered.js';

export const PROTECTED_TENANT = 'house-account';

/** Deploys the demo's catalog with these changes to its policy and its settlement. It takes seconds: prefer the shared stack. */
export async function deployStack(endpoint, stackName, policy = {}, settlement = {}) {
  const scratch = scratchFolder();
  const catalogFile = join(scratch.path, 'closeout.json');
  try {
    const changed = { policy: { ...CATALOG.policy, ...policy }, settlement: { ...CATALOG.settlement, ...settlement } };
    await writeFile(catalogFile, JSON.stringify({ ...CATALOG, ...changed }));
    return await deploy({ endpoint, catalogFile, stackName, report() {} });
  } finally {
    await scratch.remove();
  }
}
