import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Command } from 'commander';
import type { JobView } from '../../lib/deletion/queries/view.js';
import { ApiClient } from '../api-client.js';
import { outputOf } from '../context.js';
import { withAllStores } from '../demo/all-stores.js';
import { close } from '../demo/close-step.js';
import { readBack, seed } from '../demo/data-steps.js';
import { catalogOf, createStores, DEMO_STORES } from '../demo/product.js';
import { settle } from '../demo/settle-step.js';
import type { SampleStore } from '../demo/stores/store.js';
import { Story } from '../demo/story.js';
import { EXIT } from '../errors.js';
import { emulatorClientConfig } from '../local/clients.js';
import { withLocalStack } from '../local/local-stack.js';
import { stopSignal } from '../local/stop-signal.js';
import { scratchFolder } from '../local/tethered.js';
import { styled } from '../output.js';

async function runDemo(story: Story, allStores: boolean): Promise<JobView> {
  const stop = stopSignal();
  const scratch = scratchFolder();
  const catalogFile = join(scratch.path, 'closeout.json');

  async function runWith(stores: readonly SampleStore[]): Promise<JobView> {
    const prepare = async (endpoint: string): Promise<void> => {
      await createStores(emulatorClientConfig(endpoint), stores);
      await writeFile(catalogFile, JSON.stringify(catalogOf(stores)));
    };
    story.step('Deploy Closeout into an AWS emulator on this machine');
    return withLocalStack({ catalogFile, prepare, stop, report: (message) => story.say(message) }, async (stack) => {
      story.say(`The API is at ${stack.api}`);
      const { signal, endpoint } = stack;
      const scene = { story, stores, signal, api: new ApiClient(stack.api), aws: emulatorClientConfig(endpoint) };
      const before = await seed(scene);
      await settle(scene);
      const job = await close(scene);
      await readBack(scene, before, job);
      return job;
    });
  }

  try {
    return await (allStores
      ? withAllStores({ story, folder: scratch.path, signal: stop }, runWith)
      : runWith(DEMO_STORES));
  } finally {
    await scratch.remove();
  }
}

export function registerDemo(program: Command): void {
  program
    .command('demo')
    .description('close one of three tenants in an AWS emulator on this machine; needs no AWS account')
    .option('--all-stores', 'use every kind of store, with real PostgreSQL, MySQL, Redis and OpenSearch servers')
    .action(async ({ allStores = false }: { allStores?: boolean }, command: Command) => {
      const output = outputOf(command);
      const story = new Story(output);
      const job = await runDemo(story, allStores);

      const { checks } = story;
      const failed = checks.filter(({ passed }) => !passed).length;
      const seconds = Math.round(process.uptime());
      const verdict =
        failed === 0
          ? styled('green', `All ${checks.length} checks passed in ${seconds} s.`)
          : styled('red', `${failed} of ${checks.length} checks failed.`);
      output.result({ passed: failed === 0, seconds, checks, job }, ['', verdict]);
      if (failed > 0) process.exitCode = EXIT.failure;
    });
}
