import { forgetUserAwsSettings } from './clients.js';
import { type Deployment, deploy, deployApp, requirePeers } from './deploy.js';
import { attachEmulator, startEmulator } from './emulator.js';
import { putSecrets, type Secrets } from './secrets.js';
import type { CdkApp } from './synthesize.js';

export interface LocalStack extends Deployment {
  readonly endpoint: string;
  /** Aborts when it is time to stop, or the emulator has gone. */
  readonly signal: AbortSignal;
}

/** Closeout alone with a catalog, or the user's own app: the stacks that are named, or all. */
export type LocalSource =
  { readonly catalogFile: string } | { readonly app: CdkApp; readonly stacks: readonly string[] };

export type LocalStackOptions = LocalSource & {
  /** An emulator to use instead of starting one. */
  readonly endpoint?: string;
  readonly secrets?: Secrets;
  /** Runs before the deploy, for stores whose ids the catalog needs. */
  readonly prepare?: (endpoint: string) => Promise<void>;
  readonly report: (message: string) => void;
  readonly stop: AbortSignal;
};

/** Deploys into an emulator, runs `use`, and stops whatever it started. */
export async function withLocalStack<Result>(
  { endpoint: given, secrets = new Map(), prepare, report, stop, ...source }: LocalStackOptions,
  use: (stack: LocalStack) => Promise<Result>,
): Promise<Result> {
  requirePeers();
  const emulator = given ? await attachEmulator(given, stop) : await startEmulator(report, stop);
  const { endpoint } = emulator;
  const signal = AbortSignal.any([stop, emulator.gone]);
  try {
    forgetUserAwsSettings(endpoint);
    report(`The emulator is at ${endpoint}`);
    await prepare?.(endpoint);
    const options = { endpoint, report, signal };
    const deployment = await ('app' in source
      ? deployApp(source.app, source.stacks, options)
      : deploy({ ...source, ...options }));
    await putSecrets(secrets, endpoint, deployment.region);
    return await use({ ...deployment, endpoint, signal });
  } catch (error) {
    // A request that was cut short is only the symptom.
    throw signal.aborted ? signal.reason : error;
  } finally {
    await emulator.stop();
  }
}
