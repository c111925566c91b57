import { type Document, isMap, parseDocument, visit, type YAMLMap } from 'yaml';
import type { Draft } from './draft.js';
import { type Anchors, indented, questionHeading, resourceLines } from './yaml.js';

// Text is only ever inserted, so comments and layout stay as they were.

/** An anchor that is defined below `offset` cannot be used there, and its name is still taken. */
function anchorsOf(document: Document.Parsed, offset: number): Anchors {
  const anchors: Anchors = new Map();
  visit(document, {
    Value(_, node) {
      if (!node.anchor) return;
      const isAbove = (node.range?.[0] ?? 0) < offset;
      if (isAbove) anchors.set(node.anchor, node.toJS(document, { maxAliasCount: -1 }));
      else if (!anchors.has(node.anchor)) anchors.set(node.anchor, undefined);
    },
  });
  return anchors;
}

/** As JSON, since the file may be. That leaves no room for comments. */
function intoFlow(text: string, resources: YAMLMap.Parsed, draft: Draft): string {
  const last = resources.items.at(-1);
  const offset = (last?.value ?? last?.key)?.range[1] ?? resources.range[0] + 1;
  const added = draft.resources.map(
    ({ name, connection, keys }) =>
      `,\n    ${JSON.stringify(name)}: ${JSON.stringify({ ...connection?.keys, ...keys })}`,
  );
  return text.slice(0, offset) + added.join('') + text.slice(offset);
}

/** The text of a valid catalog, with the draft's resources and with those of its questions that it does not ask yet. */
export function updatedText(text: string, draft: Draft): string {
  const document = parseDocument(text, { schema: 'core', merge: true });
  const resources = document.get('resources', true) as YAMLMap.Parsed;
  if (isMap(resources) && resources.flow) return intoFlow(text, resources, draft);

  const asked = new Set(text.split('\n').map((line) => line.trim()));
  const open = draft.open.filter((question) => !asked.has(questionHeading(question)));
  const [start] = resources.range;
  const lineEnd = text.indexOf('\n', (resources.items.at(-1)?.value?.range[1] ?? start) - 1);
  const offset = lineEnd < 0 ? text.length : lineEnd - Number(text[lineEnd - 1] === '\r');
  const indent = /^ */.exec(text.slice(text.lastIndexOf('\n', start) + 1))?.[0] ?? '';
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  const lines = indented(resourceLines({ ...draft, open }, anchorsOf(document, offset)), indent);
  return text.slice(0, offset) + lines.map((line) => newline + line).join('') + text.slice(offset);
}
