import * as z from 'zod';

/** Values by tag name. A rational is a number, and an XMP structure is another `TagBlock`. */
export type TagBlock = Record<string, unknown>;

/** XMP names have no namespace prefix. */
export interface ImageTags {
  exif: TagBlock;
  xmp: TagBlock;
}

/** A JPEG's metadata precedes its pixels, but may follow thermal data. Other formats may store it anywhere. */
const HEAD_BYTES = 8e6;
const MAX_WHOLE_FILE_BYTES = 200e6;
const FORMATS_WITHOUT_TAGS = /^(BM|GIF)/;
const XMP_HEADER = '<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>';
const RATIONAL_TAGS = /^(FocalLength|FocalPlaneXResolution|DigitalZoomRatio|GPSAltitude|GPSHPositioningError)$/;

/** Converts ExifReader's `{ value }` wrappers, at any depth, to plain values. */
function unwrapTags(tags: object = {}): TagBlock {
  const unwrapValue = (name: string, value: unknown): unknown => {
    if (!Array.isArray(value)) return value instanceof Object ? unwrapTags(value) : value;
    if (RATIONAL_TAGS.test(name)) return value[0] / value[1];
    return value.every((each) => typeof each === 'string') ? value.join(' ').trim() : value;
  };
  return Object.fromEntries(Object.entries(tags).map(([name, tag]) => [name, unwrapValue(name, tag?.value)]));
}

export async function readTags(file: Blob): Promise<ImageTags> {
  const signature = String.fromCharCode(...new Uint8Array(await file.slice(0, 3).arrayBuffer()));
  if (FORMATS_WITHOUT_TAGS.test(signature)) return { exif: {}, xmp: {} };
  const [{ default: ExifReader }, { DOMParser }] = await Promise.all([import('exifreader'), import('@xmldom/xmldom')]);
  const isHeadSufficient = signature.startsWith('\xff\xd8') || file.size > MAX_WHOLE_FILE_BYTES;
  const options = {
    expanded: true,
    async: true,
    includeTags: { exif: true, xmp: true, file: true, png: true },
    // Workers and Node have no DOMParser. Without `onError`, this one logs each warning.
    domParser: new DOMParser({ onError: () => {} }),
  } as const;
  const tags = await ExifReader.load(
    await (isHeadSufficient ? file.slice(0, HEAD_BYTES) : file).arrayBuffer(),
    options,
  );
  // libvips writes a PNG's XMP in a zTXt chunk, which ExifReader returns as text.
  const xmpText = /<x:xmpmeta.*/s.exec(String(tags.pngText?.['XML:com.adobe.xmp']?.value))?.[0];
  const { xmp } = xmpText ? await ExifReader.load(await new Blob([XMP_HEADER, xmpText]).arrayBuffer(), options) : tags;
  return { exif: unwrapTags(tags.exif), xmp: unwrapTags(xmp) };
}

/** Parses a number, or XMP's text form of one, which may be a fraction. */
export function parseNumber(value: unknown): number | undefined {
  if (typeof value === 'string' && value.trim()) {
    const [numerator, denominator = 1] = value.split('/').map(Number);
    return parseNumber(numerator! / denominator);
  }
  return z.number().safeParse(value).data;
}

export function parseNumberInRange(value: unknown, min: number, max: number): number | undefined {
  const number = parseNumber(value);
  return number !== undefined && number >= min && number <= max ? number : undefined;
}

/** Returns the fields of an XMP structure, or none for any other value. */
export function parseTagBlock(value: unknown): TagBlock {
  return value instanceof Object ? (value as TagBlock) : {};
}

/** Returns a standard tag from EXIF, or else its copy in XMP. */
export function getStandardTag({ exif, xmp }: ImageTags, name: string): unknown {
  return exif[name] ?? xmp[name];
}
