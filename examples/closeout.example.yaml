# yaml-language-server: $schema=../schema/closeout.schema.json
# In your own project, that path is ./node_modules/cdk-closeout/schema/closeout.schema.json
#
# Copy this to closeout.yaml and make it yours. Closeout erases what the catalog names, and nothing else.
# Check it with: npx closeout validate closeout.yaml

policy:
  # How long a closure can be cancelled before anything is erased. Units: s, min, h, d, mo, y.
  gracePeriod: 30d
  # How long the evidence of a closure is kept. Both periods are yours to decide, so neither has a default.
  auditRetention: 2y
  # Requests to close these are refused.
  protectedTenants: [internal]
  # For a trial with closeout local, set gracePeriod to 0s and add these. Never do that in production.
  # freezeWait: 0s
  # quietPeriod: 0s

resources:
  # Every item whose partition key is exactly this.
  profile:
    kind: dynamodb
    table: example-app
    partitionKey: "TENANT#{tenant}"
    owner: accounts-team

  # Every item whose partition key begins with this. The last # keeps acme from matching acme-2. It scans the table.
  orders:
    kind: dynamodb
    table: example-app
    partitionKeyPrefix: "TENANT#{tenant}#"

  # Every item whose tenantId attribute is the tenant's id, found through an index on that attribute.
  users:
    kind: dynamodb
    table: example-users
    attribute: tenantId
    index: byTenant

  # Every version, delete marker and unfinished upload under the prefix.
  uploads:
    kind: s3
    bucket: example-uploads
    prefix: "tenants/{tenant}/"

  # Made from the uploads, so it is erased after them, when nothing can make it again.
  thumbnails:
    kind: s3
    bucket: example-thumbnails
    prefix: "tenants/{tenant}/"
    derivedFrom: [uploads]

  # Links find data whose keys hold no tenant id. {RESOURCE.FIELD} stands for each value that the field has in this
  # tenant's items of that resource. The values are collected before anything is erased. To try one, remove the #s.

  # The lines of each of the tenant's orders.
  # order-lines:
  #   kind: dynamodb
  #   table: example-app
  #   partitionKey: "ORDER#{orders.orderId}"

  # Each user's avatar. One that another tenant's user has too stays, and the certificate counts it as shared.
  # avatars:
  #   kind: s3
  #   bucket: example-avatars
  #   key: "avatars/{users.avatarFile}"

  # With set, the items stay and these attributes are overwritten. The certificate says anonymised, and not erased.
  # payers:
  #   kind: dynamodb
  #   table: example-billing
  #   partitionKey: "TENANT#{tenant}"
  #   set: { name: erased, email: null }

# Every table and key shape in a catalogued store must be covered by a resource or be listed here. closeout doctor names the rest.
# noTenantData:
#   - { match: "s3:example-uploads:public/*", reason: Our own logos. }
#   - { match: "postgres:public.plans", reason: The price list that all tenants share. }

# Leave this out if Closeout is not to keep a ledger.
settlement:
  period: 1d
  timeZone: UTC
  # How long the ledger is kept.
  retention: 7y
