import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import type { ApiClient } from '../api-client.js';
import { CliError } from '../errors.js';
import { SCRIPT } from './browser.js';
import { parseLocation } from './location.js';
import type { ViewContext } from './parts.js';
import { STYLE } from './style.js';
import { renderView, shell } from './views.js';

const LOOPBACK = '127.0.0.1';

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

type Reply = readonly [status: number, body: string, type?: string];

export interface RunningConsole {
  /** Opens the console once. */
  readonly link: string;
  stop(): void;
}

const newSecret = (): string => randomBytes(32).toString('base64url');

function hasBearerToken({ headers }: IncomingMessage, secret: string): boolean {
  const [given, wanted] = [Buffer.from(headers.authorization ?? ''), Buffer.from(`Bearer ${secret}`)];
  return given.length === wanted.length && timingSafeEqual(given, wanted);
}

/** Host stops a name that was made to resolve here. The others stop every other page, even one on another port. */
function isSameOrigin({ headers }: IncomingMessage, host: string): boolean {
  const { origin = `http://${host}`, 'sec-fetch-site': site = 'none' } = headers;
  return headers.host === host && origin === `http://${host}` && (site === 'none' || site === 'same-origin');
}

/**
 * Serves views, and is no proxy: the browser can name a view, but never a route, and no view changes anything.
 * The link's ticket is traded once for the token, so a copy in the history or the terminal is worth nothing. The token
 * is not a cookie, because cookies go to every port of a host.
 */
export async function startConsole(api: ApiClient, port = 0): Promise<RunningConsole> {
  const [ticket, token] = [newSecret(), newSecret()];
  let exchanged = false;

  const server = createServer().listen(port, LOOPBACK);
  await once(server, 'listening').catch((error: Error) => {
    throw new CliError(`Could not listen on port ${port}: ${error.message}`);
  });
  const { host } = new URL(`http://${LOOPBACK}:${(server.address() as AddressInfo).port}`);

  async function answer(request: IncomingMessage, signal: AbortSignal): Promise<Reply> {
    if (!isSameOrigin(request, host)) return [403, "Refused. Paste the console's link into the address bar."];
    const { pathname, searchParams } = new URL(request.url ?? '', `http://${host}`);
    switch (`${request.method} ${pathname}`) {
      case 'GET /':
        return [200, String(await shell()), 'text/html'];
      case 'GET /console.js':
        return [200, SCRIPT, 'text/javascript'];
      case 'GET /console.css':
        return [200, STYLE, 'text/css'];
      case 'POST /token':
        if (exchanged || !hasBearerToken(request, ticket)) return [401, 'The link is wrong, or has been used.'];
        exchanged = true;
        return [200, token];
      case 'GET /view':
      case 'POST /search': {
        if (!hasBearerToken(request, token)) {
          return [401, 'A link opens the console once, in one browser. For a new one, run closeout console again.'];
        }
        const context: ViewContext = { api, signal };
        const searched = request.method === 'POST' ? await text(request) : undefined;
        const location = searched === undefined ? parseLocation(searchParams) : ({ view: 'search' } as const);
        const view = String(await renderView(context, location, searched));
        return [context.metOutage ? 503 : location ? 200 : 404, view, 'text/html'];
      }
      default:
        return [404, 'There is no such page.'];
    }
  }

  server.on('request', async (request, response) => {
    const gone = new AbortController();
    response.on('close', () => gone.abort());
    const [status, body, type = 'text/plain'] = await answer(request, gone.signal).catch(
      (error: Error): Reply => [500, `The console could not show this: ${error.message}`],
    );
    response.writeHead(status, { ...HEADERS, 'content-type': `${type}; charset=utf-8` }).end(body);
  });

  // A fragment is sent in no request, and so in no Referer.
  return { link: `http://${host}/#ticket=${ticket}`, stop: () => server.close().closeAllConnections() };
}
