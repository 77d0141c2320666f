import type { Point, Size } from '../../core/geometry.ts';
import type { Raster } from '../../core/raster.ts';
import { parseNumberInRange, readTags } from '../metadata/tags.ts';
import { isTiff } from './header.ts';
import { packPixels, unpackPixels } from './pyramid-raster.ts';

// An orientation is the value of the EXIF tag, from 1 to 8. 1 is upright.

/** Resolves to 1 if the tag is absent or unreadable. */
export async function readOrientation(file: Blob): Promise<number> {
  const readTag = async (): Promise<unknown> => {
    if (!(await isTiff(file))) return (await readTags(file)).exif.Orientation;
    const { getTagValue, openTiffFile } = await import('../tiff/file.ts');
    return getTagValue(await (await openTiffFile(file)).getImage(), 'Orientation');
  };
  return parseNumberInRange(await readTag().catch(() => undefined), 1, 8) ?? 1;
}

/** Converts a stored size to the upright one, or the reverse. */
export function orientSize({ width, height }: Size, orientation: number): Size {
  return orientation >= 5 ? { width: height, height: width } : { width, height };
}

/** Converts a point of the upright image to the stored image, whose size is `stored`. */
export function toStoredPoint(point: Point, stored: Size, orientation: number): Point {
  const { x, y } = orientation >= 5 ? { x: point.y, y: point.x } : point;
  return {
    x: [2, 3, 7, 8].includes(orientation) ? stored.width - x : x,
    y: [3, 4, 6, 7].includes(orientation) ? stored.height - y : y,
  };
}

/** Returns the upright view of `stored`. Closing it closes `stored`. */
export function orientRaster(stored: Raster, orientation: number): Raster {
  if (orientation === 1) return stored;
  return {
    ...orientSize(stored, orientation),
    async readWindow(window, size) {
      const start = toStoredPoint(window, stored, orientation);
      const end = toStoredPoint({ x: window.x + window.width, y: window.y + window.height }, stored, orientation);
      const [x, y] = [Math.max(0, Math.min(start.x, end.x)), Math.max(0, Math.min(start.y, end.y))];
      const storedSize = orientSize(size, orientation);
      const pixels = await stored.readWindow({ x, y, ...orientSize(window, orientation) }, storedSize);
      if (!pixels) return undefined;

      const getStoredIndex = (column: number, row: number): number => {
        const center = toStoredPoint({ x: column + 0.5, y: row + 0.5 }, storedSize, orientation);
        return Math.floor(center.y) * storedSize.width + Math.floor(center.x);
      };
      const step = getStoredIndex(1, 0) - getStoredIndex(0, 0);
      const [source, words] = [packPixels(pixels).words, new Uint32Array(size.width * size.height)];
      for (let row = 0, index = 0; row < size.height; row++) {
        for (let column = 0, storedIndex = getStoredIndex(0, row); column < size.width; column++, storedIndex += step)
          words[index++] = source[storedIndex]!;
      }
      return unpackPixels({ ...size, words });
    },
    close: () => stored.close(),
  };
}

/** Returns a PNG or a WebP without its EXIF chunk. Decoders disagree on whether to apply the orientation in it. */
export function removeExifChunk(bytes: Uint8Array<ArrayBuffer>, format: 'PNG' | 'WebP'): Blob {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const isPng = format === 'PNG';
  for (let offset = isPng ? 8 : 12; offset + 8 <= bytes.length;) {
    const typeOffset = isPng ? offset + 4 : offset;
    const length = isPng ? view.getUint32(offset) : view.getUint32(offset + 4, true);
    const end = offset + 8 + length + (isPng ? 4 : length % 2);
    if (/^exif$/i.test(String.fromCharCode(...bytes.subarray(typeOffset, typeOffset + 4))))
      // A WebP's header has the file's length, so its chunk is renamed instead.
      return new Blob([
        bytes.subarray(0, offset),
        ...(isPng ? [bytes.subarray(end)] : ['JUNK', bytes.subarray(offset + 4)]),
      ]);
    offset = end;
  }
  return new Blob([bytes]);
}
