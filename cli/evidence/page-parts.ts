import { html, raw } from 'hono/html';
import type { CheckedEither } from '../../lib/evidence/verify.js';
import { printable } from '../output.js';

/** The `html` tag escapes whatever is put into it. */
export type Markup = ReturnType<typeof html>;
export type Fact = readonly [name: string, value: Markup | string | undefined];

/** Isolated, so that right-to-left text cannot reorder what stands beside it. */
export function text(value: string): Markup {
  return html`<bdi>${printable(value)}</bdi>`;
}

export function time(iso: string): Markup {
  return html`<time datetime="${iso}"><span>${iso.slice(0, 10)}</span> <span>${iso.slice(11, 19)} UTC</span></time>`;
}

export function facts(all: readonly Fact[]): Markup {
  return html`<dl>${all.map(([name, value]) => value && html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;
}

function howToCheck({ jws, keyId, certificate }: CheckedEither): Markup {
  return html`<section class="checking"><h2>How to check this certificate</h2>
<p>This page is a readable copy, and is not itself signed. The proof is the signed file that it was made from.</p>
<ol>
<li>Save <a download="certificate.jws" href="data:application/jose,${jws}">certificate.jws</a> from this page. If you have only a printout, ask the issuer for that file.</li>
<li>Get the issuer's public key from a source that you trust, apart from this page. Its id is <code>${keyId}</code>.</li>
<li>Run <code>closeout verify certificate.jws --key keys.json</code> with Closeout, the tool that issued it, and compare what it prints with this page. Any JOSE library can check the file too: it is a JWS, signed with ES256.</li>
<li>Ask the issuer whether serial ${certificate.serial} still stands. A certificate is withdrawn if data comes back, and replaced when an exception ends. Neither this page nor the file can show that.</li>
</ol></section>`;
}

/** One file, with no script and nothing to fetch. It ends with how to check the certificate. */
export async function wholePage(checked: CheckedEither, style: string, body: Markup): Promise<string> {
  const page = await html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Certificate of erasure ${checked.certificate.deletionJobId}</title>
<style>${raw(style)}</style></head>
<body>${body}${howToCheck(checked)}
</body></html>`;
  return page.toString();
}
