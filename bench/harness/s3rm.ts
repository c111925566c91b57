import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { userCacheFolder } from '../../cli/local/cache.js';
import { emulatorEnvironment } from '../../cli/local/emulator.js';

const VERSION = '1.6.5';
const TUNED = ['--delete-all-versions', '--worker-size', '16', '--batch-size', '1000'];
const QUIET = ['--force', '--show-no-progress'];

const run = promisify(execFile);

/** Answers with a function that deletes every version under a prefix. */
export async function installS3rm(note) {
  const root = join(userCacheFolder(), `s3rm-${VERSION}`);
  const path = join(root, 'bin/s3rm');
  if (!existsSync(path)) {
    note(`Building s3rm ${VERSION} with cargo into ${root}. It takes many minutes, once.`);
    const crate = ['s3rm-rs', '--version', VERSION, '--locked', '--no-default-features'];
    await run('cargo', ['install', '--quiet', ...crate, '--root', root]);
  }
  return (endpoint: string, bucket: string, prefix: string) => {
    const target = ['--target-endpoint-url', endpoint, '--target-force-path-style', `s3://${bucket}/${prefix}`];
    return run(path, [...TUNED, ...QUIET, ...target], { env: emulatorEnvironment(endpoint) });
  };
}
