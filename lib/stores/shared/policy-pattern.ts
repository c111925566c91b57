import { iamLiteral } from '../../core/iam.js';
import type { ConfigProblem, Locator } from '../kind.js';
import { mapTemplate, type Range, type Subject, valueFor } from './template.js';

/** IAM takes no character above U+00FF, and CloudFormation undoes a JSON escape. The session's policy is exact. */
function roleLiteral(text: string): string {
  return iamLiteral(text).replace(/[^ -\u00ff]+/g, '*');
}

/** IAM has no pattern for a number, so this admits any characters there, as few as the range allows. */
function rangePattern(range: Range): string {
  const [shortest = 0, longest = 0] = [range.from, range.to].map((end) => Math.max(String(end).length, range.width));
  return '?'.repeat(shortest) + (longest > shortest ? '*' : '');
}

/**
 * A template as an IAM pattern: for one tenant, or without a subject for any. A link, a wildcard and a range whose
 * numbers differ in length each become a `*`, which matches any text, a `/` and another tenant's id included.
 */
export function policyPattern(template: string, subject: Subject | undefined): string {
  return mapTemplate(template, subject ? iamLiteral : roleLiteral, (part) => {
    if (part.type === 'range') return rangePattern(part);
    return !subject || part.type === 'link' || part.type === 'wildcard' ? '*' : iamLiteral(valueFor(part, subject));
  });
}

const LONGEST_VALUE = { tenant: 128, alias: 128, generation: 16, link: 1, wildcard: 1, range: 9 };
/** A session policy has 2,048 characters, and may hold the pattern twice. */
const LONGEST_PATTERN = 512;

export function policyPatternProblems({ field, template }: Locator): ConfigProblem[] {
  const longest = mapTemplate(template, iamLiteral, ({ type }) => 'x'.repeat(LONGEST_VALUE[type]));
  const { length } = JSON.stringify(longest)
    .slice(1, -1)
    .replace(/[^ -~]/g, '\\u0000');
  if (length <= LONGEST_PATTERN) return [];
  const message = `could take ${length} characters of a session policy with the longest ids, and ${LONGEST_PATTERN} fit. Shorten it, or use fewer placeholders`;
  return [{ field, message }];
}
