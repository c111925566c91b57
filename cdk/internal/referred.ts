import { CfnResource, DefaultTokenResolver, Reference, Stack, StringConcat, Tokenization } from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';

/** A resource that stands between the catalog and a database. */
interface Pointer {
  /** Its properties that lead on. */
  readonly to: readonly string[];
  /** It is also reached from what this property refers to, though that does not refer to it. */
  readonly from?: string;
}

const POINTERS: Readonly<Record<string, Pointer>> = {
  'AWS::SecretsManager::Secret': { to: ['secretString', 'generateSecretString'] },
  'AWS::SecretsManager::SecretTargetAttachment': { from: 'secretId', to: ['targetId'] },
  'AWS::RDS::DBProxyEndpoint': { to: ['dbProxyName'] },
  'AWS::RDS::DBProxyTargetGroup': { from: 'dbProxyName', to: ['dbInstanceIdentifiers', 'dbClusterIdentifiers'] },
  'AWS::RDS::DBInstance': { to: ['dbClusterIdentifier'] },
};

export function propertyOf(resource: CfnResource, property: string | undefined): unknown {
  return property && Stack.of(resource).resolve(Reflect.get(resource, property));
}

class ReferenceCollector extends DefaultTokenResolver {
  readonly targets: CfnResource[] = [];

  override resolveToken(...args: Parameters<DefaultTokenResolver['resolveToken']>): unknown {
    const [token] = args;
    if (Reference.isReference(token) && CfnResource.isCfnResource(token.target)) this.targets.push(token.target);
    return super.resolveToken(...args);
  }
}

/** The resources that the tokens in a value refer to, at any depth. */
export function targetsOf(value: unknown, scope: IConstruct): CfnResource[] {
  const resolver = new ReferenceCollector(new StringConcat());
  Tokenization.resolve(value, { scope, resolver, preparing: true });
  return resolver.targets;
}

/** `start`, and what it leads to among `resources`: from a secret or a proxy to its database, for example. */
export function reachedFrom(start: readonly CfnResource[], resources: readonly CfnResource[]): Set<CfnResource> {
  const through = (resource: CfnResource, property: string): CfnResource[] =>
    targetsOf(Reflect.get(resource, property), resource);
  const edges = resources.flatMap((resource) => {
    const { from, to = [] }: Partial<Pointer> = POINTERS[resource.cfnResourceType] ?? {};
    const ends = to.flatMap((property) => through(resource, property));
    return [resource, ...(from ? through(resource, from) : [])].flatMap((source) =>
      ends.map((end) => ({ source, end })),
    );
  });
  const reached = new Set(start);
  // A set's iterator also visits what is added on the way.
  for (const resource of reached) for (const { source, end } of edges) if (source === resource) reached.add(end);
  return reached;
}
