import { decodeJwt } from 'jose';
import { checkEither } from '../../lib/evidence/verify.js';
import { bucket } from '../support/world.js';
import { KEY } from './certificates.js';

export const ISSUER = { name: 'Helpdesk GmbH', contact: 'privacy@helpdesk.example' };
export const APPROVAL = { approvedBy: 'Dana in legal', inaccessibleBecause: 'The product cannot read it.' };

export const askForCustomers = (world, id) => world.call('GET', `/v1/deletions/${id}/certificate?audience=customer`);

export async function customersCertificate(world, id) {
  const { status, body } = await askForCustomers(world, id);
  if (status !== 200) throw new Error(body.detail);
  return checkEither(body.jws, [KEY]);
}

/** The header and the payload, as anyone can read them. */
export const readableText = (jws) => Buffer.from(jws.split('.')[0], 'base64url') + JSON.stringify(decodeJwt(jws));

/** A small product: two resources that share a description, one with a replica, one retained, and one undescribed. */
export const HELP_DESK = {
  policy: { issuer: ISSUER },
  resources: {
    files: bucket('files', { description: 'Uploaded files', replicas: [{ bucket: 'files-dr', region: 'eu-west-1' }] }),
    thumbs: bucket('thumbs', { description: 'uploaded  files' }),
    invoices: bucket('invoices', {
      description: 'Invoices',
      retain: {
        for: '7y',
        ...APPROVAL,
        inaccessibleBecause: 'Tax law requires invoices. Only auditors can read them.',
      },
    }),
    tickets: { kind: 'dynamodb', table: 'desk-prod', partitionKey: 'T#{tenant}' },
  },
  exceptions: { tapes: { kind: 'declared', covers: ['files', 'tickets'], retention: '35d', ...APPROVAL } },
};
