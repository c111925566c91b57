import { generateKeyPairSync } from 'node:crypto';
import { CompactSign } from 'jose';
import { expect, test } from 'vitest';
import { CERTIFICATE_TYPES } from '../../lib/evidence/certificate.js';
import { checkCertificate, EvidenceError, parseKeys } from '../../lib/evidence/verify.js';
import { testSigner } from '../support/ports.js';
import { KEY, signed } from './certificates.js';

const ALPHABET = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_';
const jws = await signed();
const [header, payload] = jws.split('.');
const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
const keyOn = (namedCurve) => generateKeyPairSync('ec', { namedCurve }).publicKey;
const other = keyOn('P-256').export({ format: 'jwk' });
const base64 = (await testSigner.publicKey()).toString('base64').replace(/.{64}/g, '$&\r\n');

test.each([
  ['a JWK', JSON.stringify(KEY)],
  ['a JWK with another name', JSON.stringify({ ...KEY, kid: 'ours' })],
  ['a set with other keys in it', JSON.stringify({ keys: [{ kty: 'RSA' }, { ...other, kid: KEY.kid }, KEY, KEY] })],
  ["KMS's PEM", `-----BEGIN PUBLIC KEY-----\r\n${base64}\r\n-----END PUBLIC KEY-----`],
])('verifies with %s', async (_, text) => {
  expect(await checkCertificate(jws, await parseKeys(text))).toMatchObject({
    keyId: KEY.kid,
    certificate: { serial: 1 },
  });
});

test.each([
  ['', /not a JWK/],
  ['null', /not a JWK/],
  ['{"kty":"oct","k":"AA"}', /no P-256/],
  [keyOn('P-384').export({ format: 'pem', type: 'spki' }), /no P-256/],
])('refuses the key %#', async (text, message) => {
  await expect(parseKeys(text)).rejects.toThrow(message);
});

test('rejects one changed byte at every position, and every value of the bytes that have spare bits', async () => {
  const ends = [header.length - 1, header.length + payload.length, jws.length - 1];
  const everyByte = Array.from({ length: 256 }, (_, code) => String.fromCharCode(code));
  const survivors = [];
  for (const [position, was] of [...jws].entries()) {
    const oneBitAway = [0, 1, 2, 3, 4, 5].map((bit) => ALPHABET[Math.max(0, ALPHABET.indexOf(was)) ^ (1 << bit)]);
    const changes = ends.includes(position) ? everyByte : [...oneBitAway, ...'+/=. \n', ''];
    for (const change of changes.filter((each) => each !== was)) {
      const changed = jws.slice(0, position) + change + jws.slice(position + 1);
      const outcome = await checkCertificate(changed, [KEY]).catch((error) => error);
      if (!(outcome instanceof EvidenceError)) survivors.push({ position, change, outcome });
    }
  }
  expect(survivors).toEqual([]);
});

test('takes only ES256, by the given key, over a certificate of a known format', async () => {
  const claims = { kid: KEY.kid, typ: CERTIFICATE_TYPES.full };
  const hmac = new CompactSign(Buffer.from(payload, 'base64url')).setProtectedHeader({ alg: 'HS256', ...claims });
  const token = `${encode({ alg: 'ES256', kid: KEY.kid, typ: 'JWT' })}.${payload}`;
  const check = (text) => expect(checkCertificate(text, [KEY])).rejects;

  await check(`${encode({ alg: 'none', ...claims })}.${payload}.`).toThrow('not signed with ES256');
  await check(await hmac.sign(await testSigner.publicKey())).toThrow('not signed with ES256');
  await check(`${token}.${await testSigner.sign(token)}`).toThrow('not on a certificate');
  await check(await signed({ format: 2 })).toThrow('format 2');
  await expect(checkCertificate(jws, await parseKeys(JSON.stringify(other)))).rejects.toThrow('another key');
});
