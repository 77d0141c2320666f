import type { ColorBands } from '../../core/raster.ts';
import { readBandLayout } from './colors.ts';
import { openTiffFile } from './file.ts';

export interface BandChoices {
  /** Every band except alpha. `name` is from GDAL's metadata. */
  bands: { index: number; name?: string }[];
  defaultBands: ColorBands;
}

/** Resolves to undefined for a TIFF that is an ordinary image: one band, or 8-bit RGB. */
export async function readBandChoices(file: Blob): Promise<BandChoices | undefined> {
  const image = await (await openTiffFile(file)).getImage();
  const { colorBands, alphaBand } = await readBandLayout(image);
  const indices = [...Array(image.getSamplesPerPixel()).keys()].filter((index) => index !== alphaBand);
  if (indices.length === 1 || (indices.length === 3 && image.getBitsPerSample() <= 8)) return undefined;
  const bands = await Promise.all(
    indices.map(async (index) => ({
      index,
      name: (await image.getGDALMetadata(index))?.DESCRIPTION as string | undefined,
    })),
  );
  return { bands, defaultBands: colorBands };
}
