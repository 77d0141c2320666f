import Builder from 'fast-xml-builder';

/** Characters that XML 1.0 forbids, even as references. */
const FORBIDDEN_CHARACTERS = /[^\t\n\r\x20-\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/gu;
const BODY = '<BODY></BODY>';

const builder = new Builder({
  ignoreAttributes: false,
  attributeNamePrefix: '@',
  suppressBooleanAttributes: false,
  tagValueProcessor: (_, value) => String(value).replace(FORBIDDEN_CHARACTERS, '\uFFFD'),
});

/** A key is an element, or an attribute if it starts with "@". An array repeats the element, and undefined omits it. */
export function serializeXml(tree: object): string {
  return builder.build(tree);
}

/** Returns the XML before and after the placeholder `BODY: ''`, so that the body can be streamed. */
export function splitXmlDocument(document: object): [head: string, tail: string] {
  const [head, tail] = serializeXml(document).split(BODY);
  return [`<?xml version="1.0" encoding="UTF-8"?>\n${head}\n`, `${tail}\n`];
}
