import { Sha256 } from '@aws-crypto/sha256-js';
import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { SignatureV4 } from '@smithy/signature-v4';
import type { AwsCredentialIdentity } from '@smithy/types';
import type { BodyOf, KnownPath, QueryOf, ReplyOf } from '../lib/api/client-types.js';
import type { Problem } from '../lib/api/http.js';
import { CliError, misuse } from './errors.js';
import { exchange, type HttpReply } from './http.js';
import { EMULATOR_CREDENTIALS, EMULATOR_REGION, isLoopback } from './loopback.js';

/** A little over API Gateway's own limit, so that its answer comes first. */
const TIMEOUT_MS = 35_000;

export type Query = Readonly<Record<string, string | number | undefined>>;

export class ApiError extends CliError {
  /** Undefined when no answer came, in which case the request may have been carried out. */
  readonly status: number | undefined;
  readonly problem: Problem | undefined;

  constructor(message: string, status?: number, problem?: Problem) {
    super(message);
    this.status = status;
    this.problem = problem;
  }

  get transient(): boolean {
    return this.status === undefined || this.status === 429 || this.status >= 500;
  }
}

export function parseApiUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !(url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback(url)))) {
    throw misuse(`The API's address must be an https URL, or an http one on loopback, but it is "${text}".`);
  }
  return url;
}

export interface ApiClientOptions {
  /** By default the emulator's for a loopback API, and the usual AWS chain for any other. */
  readonly credentials?: AwsCredentialIdentity;
  readonly timeoutMs?: number;
}

/** The body may be left out only if it has no required field. */
type PostArguments<Body> =
  Record<never, never> extends Body ? [body?: Body, signal?: AbortSignal] : [body: Body, signal?: AbortSignal];

/** Typed from the API's routes: the path decides the query, the body and the reply. */
export class ApiClient {
  readonly base: URL;
  private readonly signer: SignatureV4;
  private readonly timeoutMs: number;

  constructor(url: string, { credentials, timeoutMs = TIMEOUT_MS }: ApiClientOptions = {}) {
    this.base = parseApiUrl(url);
    this.timeoutMs = timeoutMs;
    const local = isLoopback(this.base);
    this.signer = new SignatureV4({
      service: 'execute-api',
      sha256: Sha256,
      credentials: credentials ?? (local ? EMULATOR_CREDENTIALS : defaultProvider()),
      region: local ? EMULATOR_REGION : regionOf(this.base),
    });
  }

  get<Path extends string>(
    path: KnownPath<'get', Path>,
    query?: QueryOf<Path>,
    signal?: AbortSignal,
  ): Promise<ReplyOf<'get', Path>> {
    return this.call('GET', path, { query, signal });
  }

  post<Path extends string>(
    path: KnownPath<'post', Path>,
    ...[body, signal]: PostArguments<BodyOf<Path>>
  ): Promise<ReplyOf<'post', Path>> {
    return this.call('POST', path, { body: JSON.stringify(body ?? {}), signal });
  }

  /** Signs and sends one request, and returns the response, whatever its status. */
  async send(method: string, path: string, parts: Parts = {}): Promise<Response> {
    const { text, ...init } = await this.request(method, path, parts);
    return new Response(text || null, init);
  }

  private async request(method: string, path: string, { query = {}, body, signal }: Parts): Promise<HttpReply> {
    const url = new URL(this.base);
    url.pathname = url.pathname.replace(/\/$/, '') + path;
    const given = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, `${value}`]]));
    url.search = given.map((pair) => pair.map(encodeURIComponent).join('=')).join('&');

    const { headers } = await this.signer
      .sign({
        method,
        protocol: url.protocol,
        hostname: url.hostname,
        path: url.pathname,
        query: Object.fromEntries(given),
        headers: { host: url.host, ...(body !== undefined && { 'content-type': 'application/json' }) },
        body,
      })
      .catch((error: Error) => {
        throw new CliError(`Could not sign the request: ${error.message}\nSet AWS_PROFILE, or sign in again.`);
      });

    const deadline = AbortSignal.timeout(this.timeoutMs);
    try {
      return await exchange(
        url,
        { method, headers, signal: signal ? AbortSignal.any([signal, deadline]) : deadline },
        body,
      );
    } catch (error) {
      signal?.throwIfAborted();
      const { message } = error as Error;
      const why = deadline.aborted ? `no answer in ${this.timeoutMs / 1000} s` : message;
      throw new ApiError(`Could not reach ${url.origin}: ${why || 'the connection failed'}.`);
    }
  }

  private async call<Reply>(method: string, path: string, parts: Parts): Promise<Reply> {
    const { status, headers, text } = await this.request(method, path, parts);
    const reply = jsonIn(text);
    if (status < 300 && reply !== undefined) return reply as Reply;
    if (reply && headers['content-type']?.startsWith('application/problem+json')) {
      throw new ApiError(describeProblem(reply as Problem), status, reply as Problem);
    }
    throw new ApiError(describeUnexpectedReply(status, this.base, reply), status);
  }
}

interface Parts {
  readonly query?: Query;
  readonly body?: string;
  readonly signal?: AbortSignal;
}

function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** API Gateway's own host names hold their Region. Behind a custom domain it is the user's configured one. */
function regionOf({ hostname }: URL): string | (() => Promise<string>) {
  return /\.execute-api\.([a-z0-9-]+)\./.exec(hostname)?.[1] ?? configuredRegion;
}

/** Imported here, since most commands have no other use for an SDK client, and it is slow to load. */
async function configuredRegion(): Promise<string> {
  const { STSClient } = await import('@aws-sdk/client-sts');
  return new STSClient({}).config.region();
}

function describeProblem({ status, code, title, detail, errors }: Problem): string {
  if (!errors?.length) return `${detail} (${status} ${code})`;
  return [`${title} (${status} ${code})`, ...errors.map(({ field, message }) => `  ${field}: ${message}`)].join('\n');
}

/** An answer that is not Closeout's: API Gateway's, a proxy's, or that of something else altogether. */
function describeUnexpectedReply(status: number, base: URL, reply: unknown): string {
  const { message } = (reply ?? {}) as { message?: unknown };
  const answer = `${base.origin} answered ${status}${typeof message === 'string' ? `: ${message.slice(0, 300)}` : ''}`;
  if (status === 401 || status === 403) {
    return `${answer}\nCheck that your credentials are current, and are allowed execute-api:Invoke on this route.`;
  }
  return status === 429 || status >= 500 ? answer : `${answer}\nCheck that ${base} is the stack's ApiUrl output.`;
}
