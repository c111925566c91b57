import type { ConfigProblem } from '../kind.js';
import { areDisjoint, names } from '../shared/field-values.js';
import { policyPatternProblems } from '../shared/policy-pattern.js';
import { linkIn, parseTemplate } from '../shared/template.js';
import { type DynamoDbConfig, isSilo, keepsItems, partitionTest, testsIn } from './config.js';

type Field = keyof DynamoDbConfig;
type Peers = Readonly<Record<string, DynamoDbConfig>>;

const KEY_FIELDS: readonly Field[] = ['partitionKey', 'partitionKeyPrefix', 'sortKey', 'sortKeyPrefix'];
const ITEM_FIELDS: readonly Field[] = ['attribute', 'value', 'member', 'generationField', 'where', 'set', 'index'];

/** Each field, and those that it cannot be used with. */
const EXCLUSIONS: readonly (readonly [Field, readonly Field[]])[] = [
  ['partitionKeyPrefix', ['partitionKey']],
  ['sortKeyPrefix', ['sortKey']],
  ['member', ['value', 'generationField', 'set']],
];

/** Whether the catalog's proof, or a driver, can compare the two. Across spaces, only `where` keeps them apart. */
export function shareASpace(one: DynamoDbConfig, other: DynamoDbConfig): boolean {
  return testsIn(one).some(({ space }) => testsIn(other).some((test) => test.space === space));
}

/** What `config` would do to the items of another resource of its table. */
function peerProblem(config: DynamoDbConfig, name: string, peer: DynamoDbConfig): ConfigProblem | undefined {
  if (keepsItems(config)) {
    const tested = [peer.attribute, peer.generationField, ...Object.keys(peer.where ?? {})];
    const attribute = !keepsItems(peer) && tested.find((each) => names(config.set, each));
    const message = `overwrites ${attribute}, by which ${name} finds its items, so some could be left behind. Remove it here`;
    return attribute ? { field: 'set', message } : undefined;
  }
  if (!peer.retain || peer.retain.for === config.retain?.for || shareASpace(config, peer)) return undefined;
  const message = `also holds ${name}, whose retained items this resource could erase early. Locate both by the same key or attribute, or give them different values in where`;
  return { field: 'table', message };
}

function peerProblems(config: DynamoDbConfig, peers: Peers): ConfigProblem[] {
  return Object.entries(peers)
    .filter(([, peer]) => peer.table === config.table && !areDisjoint(config.where, peer.where))
    .flatMap(([name, peer]) => peerProblem(config, name, peer) ?? []);
}

function combinationProblems(config: DynamoDbConfig): ConfigProblem[] {
  const { attribute, member, index } = config;
  const hasKey = KEY_FIELDS.some((field) => config[field]);
  const exclusions = member ? EXCLUSIONS : [...EXCLUSIONS, ['attribute', KEY_FIELDS] as const];
  const found = exclusions.flatMap(([field, rivals]): ConfigProblem[] => {
    const rival = config[field] && rivals.find((each) => config[each]);
    return rival ? [{ field, message: `cannot be used with ${rival}. Keep one of them` }] : [];
  });
  if (!hasKey && !attribute && !member) {
    const message = `needs partitionKey, partitionKeyPrefix, sortKey, sortKeyPrefix or attribute, to say which items are a tenant's. For a table of each tenant's own, put {tenant} in its name`;
    found.push({ field: 'table', message });
  }
  for (const field of ['value', 'generationField'] as const) {
    if (config[field] && !attribute) found.push({ field, message: 'goes only with attribute. Remove it' });
  }
  if (member && !attribute) found.push({ field: 'member', message: 'needs attribute, to name the set or the list' });
  if (member && index && !hasKey) {
    found.push({ field: 'index', message: 'cannot find the members of a set. Remove it' });
  }
  return found;
}

function attributeProblems(config: DynamoDbConfig): ConfigProblem[] {
  const { attribute, generationField, where, set } = config;
  const found: ConfigProblem[] = [];
  if (names(where, attribute)) {
    found.push({ field: 'attribute', message: 'is also in where. Remove it there; value says what it equals' });
  }
  if (names(where, generationField) || names(set, generationField)) {
    const message = 'must not be in where or set, since each job has its own generation';
    found.push({ field: 'generationField', message });
  }
  for (const field of ['attribute', 'generationField'] as const) {
    if (parseTemplate(config[field] ?? '').some(({ type }) => type !== 'literal')) {
      found.push({ field, message: 'must be the name of an attribute, such as tenantId. Placeholders go in value' });
    }
  }
  if (attribute && generationField === attribute) {
    found.push({ field: 'generationField', message: 'must differ from attribute. Or put {generation} in value' });
  }
  return found;
}

function siloProblems(config: DynamoDbConfig): ConfigProblem[] {
  const message = 'has no meaning in a table for each tenant, which is deleted whole. Remove it';
  const found = [...KEY_FIELDS, ...ITEM_FIELDS].filter((field) => config[field]).map((field) => ({ field, message }));
  if (!linkIn(config.table)) return found;
  return [...found, { field: 'table', message: 'cannot hold a link. Use {tenant} or {alias.NAME}' }];
}

function replicaProblems({ region, replicas = [] }: DynamoDbConfig): ConfigProblem[] {
  const regions = [region, ...replicas.map((replica) => replica.region)];
  const message = 'names a Region that this resource already has. Remove it';
  return replicas.flatMap((replica, position) =>
    regions.indexOf(replica.region) <= position ? { field: `replicas.${position}.region`, message } : [],
  );
}

export function problems(config: DynamoDbConfig, peers: Peers): ConfigProblem[] {
  if (isSilo(config)) return [...siloProblems(config), ...replicaProblems(config)];
  const leadingKey = config.index ? undefined : partitionTest(config);
  return [
    ...peerProblems(config, peers),
    ...(leadingKey ? policyPatternProblems(leadingKey) : []),
    ...combinationProblems(config),
    ...attributeProblems(config),
    ...replicaProblems(config),
  ];
}
