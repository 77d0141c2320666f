import type { Point } from '../../core/geometry.ts';
import type { Raster } from '../../core/raster.ts';
import {
  georeferenceSchema,
  type Georeference,
  type MosaicGeoreference,
  type Sidecars,
} from '../../geo/georeference.ts';
import { createWarning } from '../../geo/position-problems.ts';
import { isTiff } from '../image/header.ts';
import { orientSize, readOrientation, toStoredPoint } from '../image/orientation.ts';
import { parseCameraGeoreference } from './camera-tags.ts';
import { hasCenterSeam } from './split-screen.ts';
import { readTags } from './tags.ts';

/** A file's transform applies to its stored pixels, as in GDAL. Returns the georeference of the upright image. */
function orientMosaic(stored: MosaicGeoreference, orientation: number): MosaicGeoreference {
  const size = orientSize(stored.size, orientation);
  if (!stored.transform) return { ...stored, size };
  const [x0, xx, xy, y0, yx, yy] = stored.transform;
  const origin = toStoredPoint({ x: 0, y: 0 }, stored.size, orientation);
  const across = toStoredPoint({ x: 1, y: 0 }, { width: 0, height: 0 }, orientation);
  const down = toStoredPoint({ x: 0, y: 1 }, { width: 0, height: 0 }, orientation);
  const computeX = ({ x, y }: Point): number => xx * x + xy * y;
  const computeY = ({ x, y }: Point): number => yx * x + yy * y;
  return {
    ...stored,
    size,
    transform: [
      x0 + computeX(origin),
      computeX(across),
      computeX(down),
      y0 + computeY(origin),
      computeY(across),
      computeY(down),
    ],
  };
}

/**
 * Reads GeoTIFF keys or a world file, or else camera tags. Unreadable metadata gives a `warning` and no rejection,
 * so that the image's detections are kept.
 */
export async function readGeoreference(
  file: Blob,
  raster: Omit<Raster, 'close'>,
  sidecars: Sidecars = {},
): Promise<Georeference | undefined> {
  const size = { width: raster.width, height: raster.height };
  try {
    const embedded = (await isTiff(file))
      ? await (await import('../tiff/georeference.ts')).readEmbeddedGeoreference(file)
      : {};
    if (embedded.transform || sidecars.worldFile !== undefined) {
      const { createMosaicGeoreference } = await import('../../geo/mosaic-georeference.ts');
      const orientation = await readOrientation(file);
      const stored = createMosaicGeoreference(orientSize(size, orientation), embedded, sidecars);
      return georeferenceSchema.parse(orientMosaic(stored, orientation));
    }
    const camera = parseCameraGeoreference(await readTags(file), size);
    if (camera?.location && !camera.layout && (await hasCenterSeam(raster))) {
      Object.assign(camera, {
        lens: undefined,
        layout: { kind: 'split-screen' },
        warning: createWarning('split-screen'),
      });
    }
    return georeferenceSchema.optional().parse(camera);
  } catch (cause) {
    return { kind: 'camera', size, warning: createWarning('unreadable-tags', { cause }) };
  }
}
