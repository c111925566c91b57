import type { IncomingMessage, RequestOptions } from 'node:http';
import { text } from 'node:stream/consumers';

export interface HttpReply {
  readonly status: number;
  readonly headers: Record<string, string>;
  readonly text: string;
}

/**
 * One request. It follows no redirect, which would carry a tenant's id to an address that the user did not name.
 * It does without `fetch`, whose first call takes longer than all the rest of a command.
 */
export async function exchange(url: URL, options: RequestOptions, body: string | undefined): Promise<HttpReply> {
  const { request } = process.getBuiltinModule(url.protocol === 'https:' ? 'node:https' : 'node:http');
  const reply = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url, options, resolve).on('error', reject).end(body);
  });
  const headers = Object.fromEntries(Object.entries(reply.headers).map(([name, value]) => [name, String(value)]));
  return { status: reply.statusCode as number, headers, text: await text(reply) };
}
