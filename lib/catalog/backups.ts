import type { Original } from '../backups/kind.js';
import { EXCEPTION_KINDS } from '../backups/kinds.js';
import type { Home, Statement } from '../core/iam.js';
import type { Backups } from '../stores/kind.js';
import { kindOf } from '../stores/kinds.js';
import { mapTemplate, render, type Subject } from '../stores/shared/template.js';
import type { Target } from './catalog.js';

export function backupsOf({ config, place }: Target): Backups {
  return kindOf(config).backups(config, place);
}

/** The table or bucket that a target is in, whose name may be a template. A catalog does not say which database a table of rows is in. */
export function originalOf(target: Target, at: Home): Original | undefined {
  const { of } = backupsOf(target);
  if (!of || of.type === 'database') return undefined;
  return { ...of, partition: at.partition, account: at.account, region: target.place.region ?? at.region };
}

/**
 * For every kind of backup that the target can have: those that no exception covers must be found too. With a subject,
 * they reach only that tenant's own table or bucket, if each tenant has one.
 */
export function backupStatements(target: Target, at: Home, subject?: Subject): Statement[] {
  const original = originalOf(target, at);
  const named = original && {
    ...original,
    name: subject ? render(original.name, subject) : mapTemplate(original.name, String, () => '*'),
  };
  return backupsOf(target).kinds.flatMap((kind) => EXCEPTION_KINDS[kind].statements?.(named) ?? []);
}
