import { html } from 'hono/html';
import { captioned, SET_VARIABLES, type Step, variablesIn } from '../jobs/steps.js';
import { type CommandArgument, formatPlainCommand } from '../shell.js';
import { type Markup, text, type ViewContext } from './parts.js';

/** It always names the deployment: the console holds its own terminal, so the command is pasted into another. */
export function command({ api }: ViewContext, words: readonly CommandArgument[]): Markup {
  return html`<pre>${text(formatPlainCommand(...words, '--api', api.base.href))}</pre>`;
}

export function stepList(context: ViewContext, steps: readonly Step[]): Markup {
  const variables = variablesIn(steps).map(([name, meaning]) => html`<li><code>${name}</code>: ${meaning}</li>`);
  const commands = captioned(steps).map(
    ({ when, words }) => html`${when && html`<small>${text(when)}</small>`}${command(context, words)}`,
  );
  return html`${commands}${variables.length > 0 && html`<small>${SET_VARIABLES}</small><ul class="variables">${variables}</ul>`}`;
}
