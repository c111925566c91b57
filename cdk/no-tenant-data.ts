import type { IConstruct } from 'constructs';

const MARK = 'closeout:no-tenant-data';

/** Says that a store, or every one inside a construct, may stay out of the catalog, and why. */
export function markNoTenantData(construct: IConstruct, reason: string): void {
  if (typeof reason !== 'string' || !reason.trim()) {
    throw new Error(`${construct.node.path}: markNoTenantData needs a reason, such as 'Holds only exchange rates.'`);
  }
  construct.node.addMetadata(MARK, reason);
}

export function holdsNoTenantData({ node }: IConstruct): boolean {
  return node.scopes.some((scope) => scope.node.metadata.some(({ type }) => type === MARK));
}
