import { LambdaClient } from '@aws-sdk/client-lambda';
import { LambdaFunction } from '../../lib/aws/lambda-function.js';
import { clientTimeouts } from '../../lib/core/aws-clients.js';
import { requiredVariable } from '../../lib/core/environment.js';
import type { RemoteFunction } from '../../lib/core/ports.js';

/** Made on first use, since most processes invoke nothing. */
let lambda: LambdaClient | undefined;

/** The variable is read on use, since a stack without settlement does not set it. */
export function functionIn(variable: string): RemoteFunction {
  const target = (): RemoteFunction => {
    lambda ??= new LambdaClient(clientTimeouts(25_000));
    return new LambdaFunction(lambda, requiredVariable(variable));
  };
  return { call: (payload, signal) => target().call(payload, signal), wake: (payload) => target().wake(payload) };
}
