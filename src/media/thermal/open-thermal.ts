import { sizeToRect, type Size } from '../../core/geometry.ts';
import type { Raster } from '../../core/raster.ts';
import { findPictureWindow } from '../../ranking/grid-alignment.ts';
import { createGridImage, createLevelImage, type ThermalGrid, type ThermalImage } from '../../ranking/thermal-image.ts';
import { readOverview } from '../image/crops.ts';
import { isTiff } from '../image/header.ts';
import { isPng16 } from '../image/png16.ts';
import { readJpegGrid } from './radiometric-jpeg.ts';

async function readPngGrid(file: Blob): Promise<ThermalGrid | undefined> {
  const { width, height, channels, data } = (await import('fast-png')).decode(await file.arrayBuffer());
  return channels === 1 ? { width, height, unit: 'raw', values: new Float32Array(data) } : undefined;
}

async function readGrid(file: Blob, pictureSize: Size): Promise<ThermalGrid | undefined> {
  if (await isTiff(file)) return (await import('./radiometric-tiff.ts')).readTiffGrid(file);
  return (await isPng16(file)) ? readPngGrid(file) : readJpegGrid(file, pictureSize);
}

/**
 * Resolves to the sensor values of `file` if it has any that match `raster`, its picture, and otherwise to the
 * picture's palette levels. Resolves to undefined if the picture has natural colors.
 */
export async function openThermalImage(file: Blob, raster: Raster): Promise<ThermalImage | undefined> {
  const overview = await readOverview(raster);
  if (!overview) return;
  // Malformed sensor data must not fail a picture that decodes.
  const grid = await readGrid(file, raster).catch(() => undefined);
  const values = grid && (await createGridImage(grid, grid).readValues(sizeToRect(grid), overview));
  const shown = values && findPictureWindow(values, grid, overview);
  return shown ? createGridImage(grid, raster, shown) : createLevelImage(raster, overview);
}
