import { Sha256 } from '@aws-crypto/sha256-js';
import { SignatureV4 } from '@smithy/signature-v4';
import { z } from 'zod';
import type { Access } from '../kind.js';
import { readSecret } from '../shared/secret.js';
import { secretOf } from '../shared/secret-grant.js';
import type { AwsAccess, StoreContext } from '../store.js';
import { type IamLogin, iamLoginOf, type RedisConfig } from './kind.js';

export interface Login {
  readonly username?: string;
  readonly password?: string;
}

const secretShape = z.object({ username: z.string().min(1).optional(), password: z.string().min(1) });
const TOKEN_SECONDS = 900;

/** ElastiCache takes a presigned URL, less its scheme, as the password. Nothing is sent to that URL. */
async function iamToken({ user, cache, serverless }: IamLogin, aws: AwsAccess, now: number): Promise<string> {
  const { region, credentials } = aws;
  const { query } = await new SignatureV4({ service: 'elasticache', region, credentials, sha256: Sha256 }).presign(
    {
      method: 'GET',
      protocol: 'http:',
      hostname: cache,
      path: '/',
      headers: { host: cache },
      query: { Action: 'connect', User: user, ...(serverless && { ResourceType: 'ServerlessCache' }) },
    },
    { expiresIn: TOKEN_SECONDS, signingDate: new Date(now) },
  );
  return `${cache}/?${new URLSearchParams(query as Record<string, string>)}`;
}

export async function freshLogin(
  { config, aws, clock, login }: StoreContext<RedisConfig>,
  access: Access,
  signal: AbortSignal,
): Promise<Login> {
  if (login) return login;
  const secret = secretOf(config, access);
  if (secret) return readSecret(aws, secret, secretShape, signal);
  const iam = iamLoginOf(config, access);
  return iam ? { username: iam.user, password: await iamToken(iam, aws, clock.now()) } : {};
}
