import { expect, it } from 'vitest';
import { checkCatalog } from '../../lib/catalog/check.js';
import { resolveCatalog } from '../../lib/catalog/resolve.js';
import { catalogWith, exact, manyResources, refusals, s3 } from './support.js';

const rows = { kind: 'postgres', secret: 'eraser', verifySecret: 'reader', table: 'public.rows', column: 'tenant' };
const resources = { files: s3('t/{tenant}/'), profile: exact('T#{tenant}'), rows };
const approval = { retention: '35d', approvedBy: 'privacy', inaccessibleBecause: 'Only one role can restore.' };
const vault = { kind: 'aws-backup', covers: ['files', 'profile'], ...approval };
const snapshots = { kind: 'rds-snapshots', covers: ['rows'], ...approval };
const withExceptions = (exceptions) => ({ ...catalogWith(resources), exceptions });
const versionOf = (exceptions) => resolveCatalog(checkCatalog(withExceptions(exceptions))).version;

it('takes every kind, and the result checks to itself', () => {
  const exceptions = {
    pitr: { kind: 'dynamodb-backups', covers: ['profile'], ...approval },
    vault: { ...vault, copies: [{ region: 'eu-west-1', verifyRoleArn: 'arn:aws:iam::111122223333:role/look' }] },
    snapshots: { ...snapshots, cluster: 'app-db' },
    worm: { kind: 'object-lock', covers: ['files'], ...approval },
    tapes: { kind: 'declared', covers: ['files', 'rows'], ...approval },
    warehouse: { kind: 'declared', covers: ['rows'], ...approval },
  };
  const document = checkCatalog(withExceptions(exceptions));
  expect(checkCatalog(document)).toEqual(document);
  expect(resolveCatalog(document).exceptions).toEqual(exceptions);
});

it('gives a version that depends on what an exception says, and not on how', () => {
  expect(versionOf({ vault: { ...vault, covers: ['profile', 'files', 'files'], copies: [] } })).toBe(
    versionOf({ vault }),
  );
  expect(versionOf({ vault: { ...vault, retention: '36d' } })).not.toBe(versionOf({ vault }));
  expect(versionOf(null)).toBe(versionOf(undefined));
});

it.each([
  [[vault], 'exceptions: must be a mapping'],
  [{ vault: 'yes' }, 'exceptions.vault: must be a mapping'],
  [{ vault: { ...vault, kind: 'aws-backups' } }, 'did you mean aws-backup?'],
  [{ vault: { ...vault, kind: undefined } }, 'kind: must say what keeps the data; use one of dynamodb-backups'],
  [{ vault: { ...vault, retention: undefined } }, 'retention: is required'],
  [{ vault: { ...vault, retention: '0d' } }, 'must be longer than 0'],
  [{ vault: { ...vault, approvedBy: ' ' } }, 'must not be blank'],
  [{ vault: { ...vault, covers: [] } }, 'must list at least 1'],
  [
    { vault: { ...vault, covers: ['file'] } },
    'covers[0]: "file" is not a resource of this catalog; did you mean files?',
  ],
  [{ vault: { ...vault, covers: ['files@files-dr'] } }, 'covers its replicas too'],
  [{ vault: { ...vault, kind: 'dynamodb-backups' } }, 'files is of kind s3, which dynamodb-backups cannot cover'],
  [{ vault: { ...vault, kind: 'object-lock' } }, 'use one of dynamodb-backups, dynamodb-streams, aws-backup, declared'],
  [{ vault: { ...vault, kind: 'declared', copies: [] } }, 'copies: is not a known key'],
  [{ vault: { ...vault, copies: [{}] } }, 'needs a region, a verifyRoleArn or both'],
  [{ vault: { ...vault, instance: 'app-db' } }, 'names a database, which files is not in'],
  [{ vault, second: { ...vault, covers: ['files'] } }, 'files already has an exception of kind aws-backup, vault'],
  [{ snapshots: { ...snapshots, instance: 'a', cluster: 'b' } }, 'cannot be used with instance'],
  [{ snapshots: { ...snapshots, instance: 'db.example.com' } }, 'must be an RDS identifier'],
  [{ files: vault }, 'exceptions.files: is also the name of a resource'],
  [{ ledger: vault }, "is the certificate's name for the ledger"],
  [{ 'aws-backup:files': vault }, 'needs a name of 1 to 64 letters'],
  [{ constructor: vault }, 'has a reserved name'],
  [manyResources(101, () => null), 'has 101 exceptions; the limit is 100'],
])('refusal %# names its cause', (exceptions, message) => {
  expect(refusals(withExceptions(exceptions))).toEqual([expect.stringContaining(message)]);
});

it('does not blame an exception for a fault in the resource that it covers', () => {
  const catalog = { ...catalogWith({ ...resources, files: { kind: 's4' } }), exceptions: { vault } };
  expect(refusals(catalog)).toEqual([expect.stringContaining('resources.files.kind')]);
});
