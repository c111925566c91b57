import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import type { PayoutRequest, PayoutResponse } from 'cdk-closeout';

type Status = PayoutResponse['status'];
type Answer = Omit<PayoutResponse, 'payoutId'>;

/** Only a state that the bank has stored under the key counts as failed. An HTTP error never does. */
const STATUS_OF_STATE = new Map<unknown, Status>([
  ['processing', 'accepted'],
  ['settled', 'paid'],
  ['rejected', 'failed'],
  ['returned', 'returned'],
]);

const secrets = new SecretsManagerClient({});

async function ask(request: PayoutRequest): Promise<Answer> {
  const { SecretString } = await secrets.send(new GetSecretValueCommand({ SecretId: process.env.BANK_SECRET }));
  const headers = { authorization: `Bearer ${SecretString}` };
  const transfers = `${process.env.BANK_URL}/transfers`;
  const signal = AbortSignal.timeout(10_000);
  const { payoutId, tenantId, account, currency, amount } = request;

  if (request.action === 'lookup') {
    const response = await fetch(`${transfers}/${payoutId}`, { headers, signal });
    return response.status === 404 ? { status: 'not-found' } : answerOf(response);
  }
  // The last thing before the money moves: by now the bank may have forgotten the key.
  if (Date.now() > Date.parse(request.sendBy)) return { status: 'unknown' };
  const response = await fetch(transfers, {
    method: 'POST',
    headers: { ...headers, 'content-type': 'application/json', 'idempotency-key': payoutId },
    // The amount stays a string, since a number would round it past 2^53.
    body: JSON.stringify({ reference: payoutId, payee: tenantId, account, currency, amount }),
    signal,
  });
  return answerOf(response);
}

async function answerOf(response: Response): Promise<Answer> {
  if (!response.ok) throw new Error(`The bank answered ${response.status}.`);
  const { id, state, amount } = (await response.json()) as { id?: string; state?: unknown; amount?: string };
  // The bank's own amount, and not the request's: after a restore, Closeout compares the two.
  return { status: STATUS_OF_STATE.get(state) ?? 'unknown', amount, reference: id };
}

/** Whatever it throws leaves the payout unknown, and Closeout asks again. */
export async function handler(request: PayoutRequest): Promise<PayoutResponse> {
  return { payoutId: request.payoutId, ...(await ask(request)) };
}
