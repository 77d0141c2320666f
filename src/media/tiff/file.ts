import { GeoTIFF, type GeoTIFFImage } from 'geotiff';
import { imageErrors } from '../image/errors.ts';
import { tiffErrors } from './errors.ts';

type Source = Parameters<typeof GeoTIFF.fromSource>[0];

/** An image at one resolution, with its validity mask. */
export interface PyramidLevel {
  image: GeoTIFFImage;
  mask?: GeoTIFFImage;
}

/** Bits of NewSubfileType. */
const REDUCED = 1;
const MASK = 4;
const DNG_VERSION = 50706;
/** Exceeds the directory count of any pyramid with masks, and bounds a cyclic directory chain. */
const MAX_DIRECTORY_COUNT = 48;
/** geotiff reads ahead of a directory, so a read up to this far past the end does not imply truncation. */
const READ_AHEAD_BYTES = 65536;

export async function openTiffFile(file: Blob): Promise<GeoTIFF> {
  const fetch: Source['fetch'] = (slices) =>
    Promise.all(
      slices.map(({ offset, length }) => {
        if (offset >= file.size || offset + length > file.size + READ_AHEAD_BYTES)
          throw tiffErrors.createError('truncated');
        return file.slice(offset, offset + length).arrayBuffer();
      }),
    );
  const tiff = await GeoTIFF.fromSource({ fetch } as Source);
  // geotiff reads a deferred array one element at a time, and always as little-endian.
  tiff.parser.eager = true;
  return tiff;
}

/** Returns a tag that geotiff types as deferred. `openTiffFile` loads all tags eagerly. */
export function getTagValue<Value>(image: GeoTIFFImage, name: string): Value | undefined {
  return image.fileDirectory.getValue(name as 'Compression') as Value | undefined;
}

/** Whether a directory holds an image of its own, and not an overview or a mask. */
export function isPage(directory: GeoTIFFImage['fileDirectory']): boolean {
  return !((directory.getValue('NewSubfileType') ?? 0) & (REDUCED | MASK));
}

/** Resolves to the first page and its overviews, by descending width. */
export async function readPyramidLevels(tiff: GeoTIFF): Promise<PyramidLevel[]> {
  const getSubfileType = (image: GeoTIFFImage): number => image.fileDirectory.getValue('NewSubfileType') ?? 0;
  const fullImage = await tiff.getImage();
  if (fullImage.fileDirectory.hasTag(DNG_VERSION)) throw imageErrors.createError('raw-file', { format: 'DNG' });
  // A reduced-resolution first image is the thumbnail of a camera raw file.
  if (getSubfileType(fullImage) & REDUCED) throw imageErrors.createError('raw-file', { format: 'camera' });
  const images = [fullImage];
  while (images.at(-1)!.fileDirectory.nextIFDByteOffset !== 0 && images.length < MAX_DIRECTORY_COUNT) {
    const next = await tiff.getImage(images.length);
    if (isPage(next.fileDirectory)) break;
    images.push(next);
  }
  const masks = images.filter((image) => getSubfileType(image) & MASK);
  return images
    .filter((image) => image === fullImage || (getSubfileType(image) === REDUCED && isOverview(image, fullImage)))
    .sort((a, b) => b.getWidth() - a.getWidth())
    .map((image) => ({ image, mask: masks.find((mask) => getLayoutKey(mask) === getLayoutKey(image)) }));
}

/** Whether `image` has the bands and aspect ratio of `fullImage`, which a thumbnail may not. */
function isOverview(image: GeoTIFFImage, fullImage: GeoTIFFImage): boolean {
  const scale = image.getWidth() / fullImage.getWidth();
  const hasSameBands =
    image.getSamplesPerPixel() === fullImage.getSamplesPerPixel() &&
    image.getBitsPerSample() === fullImage.getBitsPerSample();
  const heightTolerance = 1 + fullImage.getHeight() / fullImage.getWidth();
  return (
    hasSameBands &&
    scale > 0 &&
    scale < 1 &&
    Math.abs(image.getHeight() - scale * fullImage.getHeight()) <= heightTolerance
  );
}

function getLayoutKey(image: GeoTIFFImage): string {
  return [image.getWidth(), image.getHeight(), image.getTileWidth(), image.getTileHeight()].join();
}
