import type { Shape } from './layout.js';

// The server edits the document, so the rest of it is not rewritten by way of JavaScript's numbers. `prune` returns
// whether its caller must remove the node. What goes is the nearest element of an array, or nested object, that holds
// the value; with neither, only the field.
const SCRIPT = `
boolean prune(def node, String path, boolean isElement, Map params, List found) {
  if (node instanceof List) {
    for (int n = node.size() - 1; n >= 0; n--) { if (prune(node[n], path, true, params, found)) node.remove(n); }
    return false;
  }
  if (!(node instanceof Map)) {
    return path.isEmpty() && node != null && params.values.contains(node.toString()) && found.add(node);
  }
  boolean goesWhole = isElement || path == params.withinNested;
  for (String key : new ArrayList(node.keySet())) {
    if (path != key && !path.startsWith(key + '.')) continue;
    if (!prune(node[key], path == key ? '' : path.substring(key.length() + 1), goesWhole, params, found)) continue;
    if (goesWhole) return true;
    node.remove(key);
  }
  return false;
}
List found = [];
prune(ctx._source, params.path, false, params, found);
if (found.isEmpty()) ctx.op = 'none';
`.replace(/\s+/g, ' ');

/** The body of an update that takes these values out of the resource's field. */
export function removalOf(values: readonly string[], { field, sourcePath: path = field, nestedPath }: Shape): object {
  const withinNested = nestedPath && path.slice(nestedPath.length + 1);
  return { script: { source: SCRIPT, params: { path, withinNested, values: [...new Set(values)] } } };
}
