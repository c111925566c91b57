import { isIPv4 } from 'node:net';

/** The emulator's root user. Nothing that is sent to loopback is ever signed with anything else. */
export const EMULATOR_CREDENTIALS = { accessKeyId: 'test', secretAccessKey: 'test' } as const;
export const EMULATOR_ACCOUNT = '000000000000';
export const EMULATOR_REGION = 'us-east-1';

/** Judged by the name alone: one that merely resolves to this machine could resolve elsewhere next time. */
export function isLoopback({ hostname }: URL): boolean {
  return hostname === 'localhost' || hostname === '[::1]' || (isIPv4(hostname) && hostname.startsWith('127.'));
}
