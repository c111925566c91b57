import { CliError, EXIT } from '../errors.js';

/** Every page of a list. */
export async function allPages<Page extends { readonly next?: string }>(
  get: (next: string | undefined) => Promise<Page>,
): Promise<Page[]> {
  const pages: Page[] = [];
  do pages.push(await get(pages.at(-1)?.next));
  while (pages.at(-1)?.next);
  return pages;
}

export function countUnreadable(pages: readonly { readonly unreadableAccounts: number }[]): number {
  return pages.reduce((total, { unreadableAccounts }) => total + unreadableAccounts, 0);
}

/** Call it after printing what could be read. */
export function failIfIncomplete(unreadableAccounts: number): void {
  if (unreadableAccounts === 0) return;
  const accounts = unreadableAccounts === 1 ? '1 account is' : `${unreadableAccounts} accounts are`;
  const message = `These figures are incomplete: ${accounts} left out, for a record that cannot be read. See AccountsSetAside in the runbook.`;
  throw new CliError(message, EXIT.incomplete);
}
