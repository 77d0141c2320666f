/** Splits off the last extension, with its dot. */
export function splitExtension(path: string): [stem: string, extension: string] {
  const extension = /(?<=.)\.[^.]+$/.exec(getFileName(path))?.[0] ?? '';
  return [path.slice(0, path.length - extension.length), extension];
}

/** Allocates paths that are unique on a case-insensitive file system: "a.jpg", "a (2).jpg". */
export class UniquePathAllocator {
  readonly #allocated = new Set<string>();

  constructor(existingPaths: Iterable<string> = []) {
    for (const path of existingPaths) this.allocatePath(path);
  }

  allocatePath(requestedPath: string, extension = splitExtension(requestedPath)[1]): string {
    const stem = requestedPath.slice(0, requestedPath.length - extension.length);
    const normalizePath = (path: string): string => path.normalize().toLowerCase();
    let path = requestedPath;
    for (let copyNumber = 2; this.#allocated.has(normalizePath(path)); copyNumber++)
      path = `${stem} (${copyNumber})${extension}`;
    this.#allocated.add(normalizePath(path));
    return path;
  }
}

/** File systems allow 255 bytes. The rest is reserved for suffixes such as " (2)" and " footprints.geojson". */
const MAX_FILE_NAME_BYTES = 200;
const MAX_EXTENSION_LENGTH = 10;

/** Shortens the stem to fit `MAX_FILE_NAME_BYTES` of UTF-8, at a code point boundary. */
function truncateFileName(name: string): string {
  const [, extension] = splitExtension(name);
  const suffix = extension.length <= MAX_EXTENSION_LENGTH ? extension : '';
  const encoder = new TextEncoder();
  const stem = name.slice(0, name.length - suffix.length);
  const { read } = encoder.encodeInto(stem, new Uint8Array(MAX_FILE_NAME_BYTES - encoder.encode(suffix).length));
  return stem.slice(0, read) + suffix;
}

/** Returns a file name that is valid on every common file system, and contains no path traversal. */
export function sanitizeFileName(name: string): string {
  const sanitized = truncateFileName(name.replace(/[<>:"/\\|?*\p{Cc}]/gu, '_')).replace(/^[. ]+|[. ]+$/g, '_');
  return sanitized.replace(/^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))/i, '_') || '_';
}

export function sanitizePath(path: string): string {
  return path.split('/').map(sanitizeFileName).join('/');
}

export function getFileName(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}
