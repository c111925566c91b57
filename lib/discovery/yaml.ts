import { isDeepStrictEqual } from 'node:util';
import type { Advice, Draft, DraftResource, Keys, Question } from './draft.js';

// The text is written by hand, because the library cannot keep a resource and its comment on one line.

const UNSAFE = /[\p{Cc}\p{Zl}\p{Zp}\p{Cf}\p{Surrogate}\uFFFE\uFFFF]/gu;
const PLAIN = /^(?!(?:true|false|null|yes|no|on|off|y|n)$)[a-z_][\w./-]*$/i;
const WIDTH = 116;

/** Keeps a store's name from ending the line or the comment that it is in. */
function escaped(text: string): string {
  return text.replace(UNSAFE, (character) =>
    character
      .split('')
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
      .join(''),
  );
}

function pairs(keys: object): string[] {
  return Object.entries(keys).flatMap(([key, value]) => (value === undefined ? [] : `${flow(key)}: ${flow(value)}`));
}

/** On one line. */
export function flow(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(flow).join(', ')}]`;
  if (typeof value === 'object' && value !== null) return `{ ${pairs(value).join(', ')} }`;
  return typeof value === 'string' && PLAIN.test(value) ? value : escaped(JSON.stringify(value));
}

const comment = (text: string): string => `# ${escaped(text)}`;

function wrapped(text: string): string[] {
  return text.match(new RegExp(`\\S.{0,${WIDTH - 1}}(?= |$)|\\S+`, 'gs')) ?? [];
}

/** The connections that a file has under an anchor, by its name. */
export type Anchors = Map<string, unknown>;

function merged({ anchor, keys }: { anchor: string; keys: Keys }, anchors: Anchors, mayDefine: boolean): string[] {
  const value: unknown = JSON.parse(JSON.stringify(keys));
  const [known] = [...anchors].find(([, each]) => isDeepStrictEqual(each, value)) ?? [];
  if (known) return [`<<: *${known}`];
  if (!mayDefine) return pairs(keys);
  let name = anchor;
  for (let n = 2; anchors.has(name); n++) name = `${anchor}${n}`;
  anchors.set(name, value);
  return [`<<: &${name} ${flow(keys)}`];
}

function resourceLine(resource: Omit<DraftResource, 'evidence'>, anchors: Anchors, mayDefine: boolean): string {
  const { name, connection, keys } = resource;
  const fields = [...(connection ? merged(connection, anchors, mayDefine) : []), ...pairs(keys)];
  return `${flow(name)}: { ${fields.join(', ')} }`;
}

/** Starts a question, and shows that a file asks it already. */
export function questionHeading({ match }: Question): string {
  return comment(`OPEN ${flow(match)}`);
}

function questionLines(question: Question, anchors: Anchors): string[] {
  const { match, why, suggestion } = question;
  const answer = suggestion ? resourceLine(suggestion, anchors, false) : `- ${flow({ match, reason: null })}`;
  return [
    '',
    questionHeading(question),
    ...wrapped(why).map((line) => comment(`  ${line}`)),
    comment(question.answer ?? answer),
  ];
}

/** The lines that go under `resources`, without their indent. */
export function resourceLines({ resources, open }: Draft, anchors: Anchors): string[] {
  return [
    ...resources.map((resource) => `${resourceLine(resource, anchors, true)} ${comment(resource.evidence)}`),
    ...open.flatMap((question) => questionLines(question, anchors)),
  ];
}

export function adviceLines(advice: readonly Advice[] = []): string[] {
  return advice
    .filter(({ statements }) => statements.length > 0)
    .flatMap(({ title, statements }) => ['', comment(title), ...statements.map((each) => comment(`  ${each}`))]);
}

export function indented(lines: readonly string[], indent: string): string[] {
  return lines.map((line) => line && indent + line);
}

const OPEN_HELP = [
  '# Answer each OPEN question: uncomment its resource, or move its match to a list named noTenantData and give',
  '# the reason. closeout doctor fails until every table and key is accounted for.',
];

/** A whole catalog. */
export function catalogText(draft: Draft): string {
  return [
    '# Drafted by closeout discover. Review every line: what it finds for a tenant is erased.',
    ...(draft.open.length > 0 ? OPEN_HELP : []),
    'policy:',
    '  gracePeriod: 30d # how long a closure can be cancelled; check it against your contracts',
    '  auditRetention: 2y # how long the evidence is kept',
    ...(draft.tenantIds ? [`  tenantIds: ${draft.tenantIds}`] : []),
    '',
    'resources:',
    ...indented(resourceLines(draft, new Map()), '  '),
    ...adviceLines(draft.advice),
    '',
  ].join('\n');
}
