import { createStores } from '../../cli/demo/product.js';
import { emulatorClientConfig, forgetUserAwsSettings } from '../../cli/local/clients.js';
import { startEmulator } from '../../cli/local/emulator.js';
import { deployStack, PROTECTED_TENANT } from './stacks.js';

/** One emulator and one stack for all the files here, deployed from what `npm run build` left in dist/. */
export default async function setup(project) {
  const { endpoint, stop } = await startEmulator(console.error);
  try {
    forgetUserAwsSettings(endpoint);
    const policy = {
      gracePeriod: '0s',
      freezeWait: '0s',
      quietPeriod: '1s',
      deadline: '1mo',
      protectedTenants: [PROTECTED_TENANT],
    };
    project.provide('endpoint', endpoint);
    project.provide('stack', await deployStack(endpoint, 'Shared', policy));
    await createStores(emulatorClientConfig(endpoint));
    return stop;
  } catch (error) {
    await stop();
    throw error;
  }
}
