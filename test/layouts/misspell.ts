const TEMPLATES = ['partitionKey', 'partitionKeyPrefix', 'sortKey', 'prefix', 'key', 'value', 'member'];
const CONTAINERS = ['table', 'bucket', 'index'];
const FIELDS = ['attribute', 'column', 'field'];

const PLACEHOLDER = /(\{[\w|.-]+\})/;
const LINK = /\{([a-z][\w-]*)\.(\w+)\}/;

const dropLetter = (word) => word.slice(0, -2) + word.slice(-1);
const otherCase = (word) => (word === word.toLowerCase() ? word[0].toUpperCase() + word.slice(1) : word.toLowerCase());

/** The template once for each match in its fixed text, with that match changed. */
function edits(template, pattern, change) {
  const pieces = template.split(PLACEHOLDER);
  return pieces.flatMap((piece, index) =>
    [...(index % 2 === 0 ? piece.matchAll(pattern) : [])].map(({ 0: found, index: at }) =>
      pieces.with(index, piece.slice(0, at) + change(found) + piece.slice(at + found.length)).join(''),
    ),
  );
}

function ofTemplate(template, fieldsOf) {
  const separator = /[#:/]/.exec(template)?.[0] ?? '-';
  const [link, source, field] = LINK.exec(template) ?? [];
  const otherFields = link ? [dropLetter(field), ...fieldsOf(source)] : [];
  return {
    letter: edits(template, /[a-z]{2,}/gi, dropLetter),
    case: edits(template, /[a-z]+/gi, otherCase),
    fold: [template.replace(/\|(lower|upper)/, '')],
    separator: edits(template, /[#:/=_.-]/g, (found) => (found === ':' ? '#' : found === '-' ? '_' : ':')),
    'missing segment': edits(template, /[\w*=$]+[#:/-]/g, () => ''),
    'extra segment': [`v1${separator}${template}`],
    'missing suffix': [template.replace(/\}[^{}]+$/, '}')],
    'extra suffix': [template.endsWith(separator) ? `${template}data${separator}` : `${template}${separator}data`],
    'short range': [template.replace(/\d\}/, (end) => `${end[0] - 1}}`)],
    'link field': otherFields.map((other) => template.replace(link, `{${source}.${other}}`)),
  };
}

/** Each `{ how, config }` is one locator, or one way of an `anyOf`, with one slip. */
function ofLocator(config, ownFields, fieldsOf) {
  const found = [];
  const add = (how, key, values) => {
    for (const value of values) if (value !== config[key]) found.push({ how, config: { ...config, [key]: value } });
  };
  for (const key of [...TEMPLATES, ...CONTAINERS.filter((each) => config[each]?.includes('{'))]) {
    if (!config[key]) continue;
    for (const [how, values] of Object.entries(ofTemplate(config[key], fieldsOf))) add(how, key, values);
  }
  for (const key of FIELDS.filter((each) => config[each])) {
    add('field name', key, [dropLetter(config[key]), otherCase(config[key])]);
    add('other field', key, ownFields);
  }
  for (const [key, value] of Object.entries(config.where ?? {})) {
    add('where', 'where', [{ [key]: otherCase(value) }, { [key]: `${value}s` }, { [dropLetter(key)]: value }]);
  }
  for (const [index, way] of (config.anyOf ?? []).entries()) {
    for (const slip of ofLocator(way, ownFields, fieldsOf))
      add(slip.how, 'anyOf', [config.anyOf.with(index, slip.config)]);
  }
  return found;
}

export function misspellings(app, name) {
  const itemsOf = (resource) => [...app.items.values()].filter((item) => item.resource === resource);
  const fieldsOf = (resource) => [...new Set(itemsOf(resource).flatMap(({ body }) => Object.keys(body)))];
  return ofLocator(app.resources[name], fieldsOf(name), fieldsOf);
}
