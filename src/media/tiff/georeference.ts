import type { GeoTIFFImage } from 'geotiff';
import { parseGeoKeys } from '../../geo/geokeys.ts';
import type { AffineTransform } from '../../geo/georeference.ts';
import { shiftToPixelCorner, type EmbeddedGeoreference } from '../../geo/mosaic-georeference.ts';
import { openTiffFile } from './file.ts';

const PIXEL_IS_POINT = 2;

export async function readEmbeddedGeoreference(file: Blob): Promise<EmbeddedGeoreference> {
  const image = await (await openTiffFile(file)).getImage();
  const { fileDirectory } = image;
  const hasTransform = fileDirectory.hasTag('ModelTiepoint') || fileDirectory.hasTag('ModelTransformation');
  return { transform: hasTransform ? getTransform(image) : undefined, crs: parseGeoKeys(image.getGeoKeys() ?? {}) };
}

/** geotiff.js's `getOrigin` and `getResolution` ignore rotation, the tie point's pixel and PixelIsPoint. */
function getTransform(image: GeoTIFFImage): AffineTransform {
  const [scaleX, scaleY] = image.fileDirectory.getValue('ModelPixelScale') ?? [];
  const [column = NaN, row = NaN, , x = NaN, y = NaN] = image.fileDirectory.getValue('ModelTiepoint') ?? [];
  const matrix = image.fileDirectory.getValue('ModelTransformation') ?? [];
  // Like GDAL, this ignores the sign of `scaleY`, since a negative one is nearly always a writer's bug.
  const transform = (
    scaleX && scaleY
      ? [x - column * scaleX, scaleX, 0, y + row * Math.abs(scaleY), 0, -Math.abs(scaleY)]
      : [3, 0, 1, 7, 4, 5].map((index) => matrix[index] ?? NaN)
  ) as AffineTransform;
  return image.getGeoKeys()?.GTRasterTypeGeoKey === PIXEL_IS_POINT ? shiftToPixelCorner(transform) : transform;
}
