import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CustomResource, Duration } from 'aws-cdk-lib';
import { Policy, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { Asset } from 'aws-cdk-lib/aws-s3-assets';
import { Construct } from 'constructs';
import type { CatalogDocument } from '../../lib/catalog/document.js';
import { protectedDigests } from '../../lib/catalog/resolve.js';
import type { Deferred } from '../stores/tokens.js';
import { BundledFunction } from './bundled-function.js';
import { acknowledge } from './nag.js';
import type { Platform } from './platform.js';

/** The asset stays in the CDK's bucket for good, so it holds no raw id. */
function withDigests(document: CatalogDocument): CatalogDocument {
  return { ...document, policy: { ...document.policy, protectedTenants: protectedDigests(document) } };
}

function jsonAsset(scope: Construct, id: string, value: unknown): Asset {
  const folder = mkdtempSync(join(tmpdir(), 'closeout-catalog-'));
  try {
    const path = join(folder, 'catalog.json');
    writeFileSync(path, JSON.stringify(value));
    // This copies the file into the cloud assembly.
    return new Asset(scope, id, { path });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

interface DeferredProperty {
  readonly Path: readonly string[];
  readonly Value: string;
  Also?: string[];
}

/** The tables of a database all repeat its secrets, so each value is written once, with the others that have it. */
function grouped(deferred: readonly Deferred[]): DeferredProperty[] {
  const groups = new Map<string, DeferredProperty>();
  for (const { path, value } of deferred) {
    const key = JSON.stringify([path[0], path.slice(2), value]);
    const first = groups.get(key);
    if (first) first.Also = [...(first.Also ?? []), String(path[1])];
    else groups.set(key, { Path: path.map(String), Value: value });
  }
  return [...groups.values()];
}

/** Stores the catalog in the control table at deploy time. It travels as an asset, being as large as a whole template. */
export class StoredCatalog extends Construct {
  readonly version: string;

  constructor(
    scope: Construct,
    id: string,
    { state, logs, environment }: Platform,
    document: CatalogDocument,
    deferred: readonly Deferred[],
    accounts: ReadonlyMap<string, string>,
  ) {
    super(scope, id);
    const asset = jsonAsset(this, 'Document', withDigests(document));
    const { role, function: handler } = new BundledFunction(this, 'Handler', {
      bundle: 'catalog',
      description: 'Closeout: stores the catalog at deploy time',
      // It retries for 40 seconds while its policies take effect.
      timeout: Duration.minutes(2),
      logs,
      environment,
    });
    state.grantTable(role, 'catalog');
    state.referenceKey.grant(role, 'kms:GenerateMac');
    // Inside the role, so that the function, which waits for its role, waits for this too.
    const read = new Policy(role, 'ReadCatalog', {
      roles: [role],
      statements: [
        new PolicyStatement({ actions: ['s3:GetObject'], resources: [asset.bucket.arnForObjects('*.json')] }),
      ],
    });
    acknowledge(
      read,
      'IAM5',
      "Only JSON assets. A grant of each catalog's own key might not reach S3 before the read.",
    );

    this.version = new CustomResource(this, 'Version', {
      resourceType: 'Custom::CloseoutCatalog',
      serviceToken: handler.functionArn,
      serviceTimeout: Duration.minutes(5),
      properties: {
        Bucket: asset.s3BucketName,
        Key: asset.s3ObjectKey,
        // Only so that a new table is filled too.
        Table: state.table.tableName,
        Deferred: grouped(deferred),
        ...(accounts.size > 0 && { Accounts: Object.fromEntries(accounts) }),
      },
    }).getAttString('Version');
  }
}
