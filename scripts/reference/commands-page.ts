import type { Command } from 'commander';
import { addCommands, createProgram } from '../../cli/program.js';

const program = await addCommands(createProgram());

function itemsOf(command: Command, parents: readonly string[]): string[] {
  const path = [...parents, command.name()];
  if (command.commands.length > 0) return command.commands.flatMap((child) => itemsOf(child, path));
  const operands = command.registeredArguments.map((argument) => {
    const name = argument.name().toUpperCase();
    return argument.required ? name : `[${name}]`;
  });
  const options = command.options.map(({ long, mandatory }) => (mandatory ? long : `[${long}]`));
  return [`- \`${[...path, ...operands, ...options].join(' ')}\`: ${command.description()}.`];
}

export function commandsPage(): string[] {
  return [
    '# Commands',
    '`closeout COMMAND --help` explains each option and its value. [The CLI](../cli.md) has what all commands share.',
    program.commands.flatMap((command) => itemsOf(command, [])).join('\n'),
  ];
}
