import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { Sha256 } from '@aws-crypto/sha256-js';
import { SignatureV4 } from '@smithy/signature-v4';
import { z } from 'zod';
import { Fault } from '../../core/errors.js';
import type { Access } from '../kind.js';
import { readSecret } from '../shared/secret.js';
import { secretOf } from '../shared/secret-grant.js';
import type { StoreContext } from '../store.js';
import { endpointOf, SERVERLESS } from './endpoint.js';
import { faultOf } from './faults.js';
import type { OpenSearchConfig } from './kind.js';

export interface Call {
  /** Segments, not yet escaped. */
  readonly path: readonly string[];
  readonly query?: Readonly<Record<string, string>>;
  readonly body?: object;
  /** The lines of a bulk request, which is a POST. */
  readonly lines?: readonly object[];
  /** Any call with neither this nor `lines` is a GET, and changes nothing. */
  readonly isDelete?: true;
}

export interface Reply {
  readonly status: number;
  readonly body: string;
}

interface Request {
  readonly method: string;
  readonly path: string;
  readonly query: Record<string, string>;
  readonly headers: Record<string, string>;
  readonly body: string;
}

const TIMEOUT_MS = 30_000;
const LOGIN = z.object({ username: z.string().min(1), password: z.string().min(1) });

/** As SigV4 escapes, so that what is sent is what was signed. */
function escaped(part: string): string {
  return encodeURIComponent(part).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

export function notOpenSearch(): Fault {
  return new Fault('unexpected', "The reply is not OpenSearch's. Check url.");
}

/** A reply of another shape, such as a proxy's sign-in page, must never read as empty. */
export function parsed<Shape>(
  { status, body }: Reply,
  shape: z.ZodType<Shape>,
  read: (json: string) => unknown = JSON.parse,
): Shape {
  if (status >= 300) throw faultOf(status, body);
  try {
    return shape.parse(read(body));
  } catch {
    throw notOpenSearch();
  }
}

export class Client {
  private readonly context: StoreContext<OpenSearchConfig>;
  private readonly url: URL;
  private readonly agent: http.Agent;
  private readonly secret: string | undefined;
  private login: z.infer<typeof LOGIN> | undefined;

  constructor(context: StoreContext<OpenSearchConfig>, access: Access) {
    this.context = context;
    this.url = new URL(context.config.url);
    this.agent = new (this.url.protocol === 'https:' ? https : http).Agent({ keepAlive: true });
    this.secret = secretOf(context.config, access);
  }

  async call<Shape>(call: Call, shape: z.ZodType<Shape>, signal: AbortSignal): Promise<Shape> {
    return parsed(await this.send(call, signal), shape);
  }

  async send({ path, query = {}, body, lines, isDelete }: Call, signal: AbortSignal): Promise<Reply> {
    signal.throwIfAborted();
    const payload = lines?.map((line) => `${JSON.stringify(line)}\n`).join('') ?? (body ? JSON.stringify(body) : '');
    const request = {
      method: lines ? 'POST' : isDelete ? 'DELETE' : 'GET',
      path: `/${path.map(escaped).join('/')}`,
      query,
      headers: { host: this.url.host, 'content-type': lines ? 'application/x-ndjson' : 'application/json' },
      body: payload,
    };
    const headers = await this.authHeaders(request, signal);
    if (request.method !== 'GET') await this.context.permit?.();
    const reply = await this.exchange({ ...request, headers }, signal);
    if (reply.status === 401) this.login = undefined;
    return reply;
  }

  close(): void {
    this.agent.destroy();
  }

  private async authHeaders(request: Request, signal: AbortSignal): Promise<Request['headers']> {
    const { config, aws } = this.context;
    const { isServerless, region = aws.region } = endpointOf(config);
    // The catalog cannot tell while the URL is still a reference to a construct.
    if (isServerless) throw new Fault('refused', `${SERVERLESS}.`);
    this.login ??= this.context.login ?? (this.secret ? await readSecret(aws, this.secret, LOGIN, signal) : undefined);
    if (this.login) {
      const pair = Buffer.from(`${this.login.username}:${this.login.password}`);
      return { ...request.headers, authorization: `Basic ${pair.toString('base64')}` };
    }
    if (!config.auth) return request.headers;
    const signer = new SignatureV4({ service: 'es', region, credentials: aws.credentials, sha256: Sha256 });
    return (await signer.sign({ ...request, protocol: this.url.protocol, hostname: this.url.hostname })).headers;
  }

  /** Not `fetch`, which cannot give a GET a body. */
  private exchange({ method, path, query, headers, body }: Request, signal: AbortSignal): Promise<Reply> {
    const search = Object.entries(query).map(([name, value]) => `${name}=${escaped(value)}`);
    const outgoing = http.request(this.url, {
      method,
      path: search.length > 0 ? `${path}?${search.join('&')}` : path,
      headers: { ...headers, 'content-length': Buffer.byteLength(body) },
      agent: this.agent,
      timeout: TIMEOUT_MS,
      signal,
    });
    outgoing.on('timeout', () => outgoing.destroy(new Fault('timeout', 'OpenSearch did not answer in time.')));
    return new Promise((resolve, reject) => {
      outgoing.on('error', (error) => reject(signal.aborted ? new Fault('timeout', 'The time ran out.') : error));
      outgoing.on('response', (incoming) => {
        text(incoming).then((body) => resolve({ status: incoming.statusCode as number, body }), reject);
      });
      outgoing.end(body);
    });
  }
}
