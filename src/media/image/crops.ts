import { decodeImage, encodePixels } from '#image-codec';
import { makeDisposable } from '../../core/disposable.ts';
import { clamp, getLongSide, scaleSize, sizeToRect, type Box, type Rect, type Size } from '../../core/geometry.ts';
import { NO_DATA_GRAY, type Pixels, type Raster } from '../../core/raster.ts';
import { blitPixels, packRgb } from '../tiff/packed-pixels.ts';
import { createCanvasContext, toImageData } from './canvas.ts';
import { packPixels, unpackPixels } from './pyramid-raster.ts';

/** Crops are stored several to a JPEG, since thousands of small blobs are slow to make and to store. */
export const SHEET_COLUMN_COUNT = 4;
const CROPS_PER_SHEET = 16;

export const CROP_SIZES = { large: 128, small: 56 };
/** Bounds the decoded crops that await encoding to 64 MB. */
const MAX_BUFFERED_PIXELS = 16e6;
const BAND_HEIGHT = 512;
const CROP_WINDOW_FACTOR = 2;
const MIN_CROP_WINDOW_SIZE = 40;
const PREVIEW_LONG_SIDE = 512;

/** Returns the image region of a box's crop: a square, unless the image is too narrow for one. */
export function computeCropWindow({ cx, cy, w, h }: Box, image: Size): Rect {
  const side = Math.max(MIN_CROP_WINDOW_SIZE, Math.round(CROP_WINDOW_FACTOR * Math.max(w, h)));
  const width = Math.min(side, image.width);
  const height = Math.min(side, image.height);
  const x = clamp(Math.round(cx - width / 2), 0, image.width - width);
  return { x, y: clamp(Math.round(cy - height / 2), 0, image.height - height), width, height };
}

/** Returns the sheet and cell of crop `index`. A cell's side is the sheet's width / SHEET_COLUMN_COUNT. */
export function getSheetCell(index: number): { sheetIndex: number; column: number; row: number } {
  const cell = index % CROPS_PER_SHEET;
  return {
    sheetIndex: Math.floor(index / CROPS_PER_SHEET),
    column: cell % SHEET_COLUMN_COUNT,
    row: Math.floor(cell / SHEET_COLUMN_COUNT),
  };
}

function createBlankPixels({ width, height }: Size): Pixels {
  const words = new Uint32Array(width * height).fill(packRgb(NO_DATA_GRAY, NO_DATA_GRAY, NO_DATA_GRAY));
  return unpackPixels({ width, height, words });
}

/** Encodes up to CROPS_PER_SHEET crops as one JPEG. A crop without data is gray. */
function encodeSheet(crops: (Pixels | undefined)[], side: number): Promise<Blob> {
  const rowCount = Math.ceil(crops.length / SHEET_COLUMN_COUNT);
  const sheet = createBlankPixels({ width: SHEET_COLUMN_COUNT * side, height: rowCount * side });
  for (const [index, pixels] of crops.entries()) {
    const { column, row } = getSheetCell(index);
    if (pixels) blitPixels(packPixels(sheet), packPixels(pixels), column * side, row * side);
  }
  return encodePixels(sheet, 0.85);
}

/** Draws `window` at `size` on a new canvas. */
export async function renderWindow(
  raster: Raster,
  window: Rect,
  size: Size,
): Promise<OffscreenCanvasRenderingContext2D> {
  const context = createCanvasContext(size);
  context.putImageData(toImageData((await raster.readWindow(window, size)) ?? createBlankPixels(size)), 0, 0);
  return context;
}

/** Reads in row-major order of bands, so that a mosaic's decoded blocks are cache hits. */
async function readCrops(raster: Raster, boxes: readonly Box[], side: number): Promise<(Pixels | undefined)[]> {
  const getBandIndex = ({ cy }: Box): number => Math.floor(cy / BAND_HEIGHT);
  const crops = Array<Pixels | undefined>(boxes.length);
  for (const [index, box] of [...boxes.entries()].sort(
    ([, a], [, b]) => getBandIndex(a) - getBandIndex(b) || a.cx - b.cx,
  )) {
    crops[index] = await raster.readWindow(computeCropWindow(box, raster), { width: side, height: side });
  }
  return crops;
}

/** Crops after the first `largeCropCount` are small, since low-scoring boxes are numerous and rarely viewed. */
export async function createCropSheets(
  raster: Raster,
  boxes: readonly Box[],
  largeCropCount = Infinity,
): Promise<Blob[]> {
  const sheets: Blob[] = [];
  const roundUpToSheets = (count: number): number => CROPS_PER_SHEET * Math.ceil(count / CROPS_PER_SHEET);
  for (let startIndex = 0; startIndex < boxes.length;) {
    const isLarge = startIndex < largeCropCount;
    const side = isLarge ? CROP_SIZES.large : CROP_SIZES.small;
    const count = roundUpToSheets(
      Math.min(MAX_BUFFERED_PIXELS / side ** 2, isLarge ? largeCropCount - startIndex : Infinity),
    );
    const crops = await readCrops(raster, boxes.slice(startIndex, (startIndex += count)), side);
    while (crops.length > 0) sheets.push(await encodeSheet(crops.splice(0, CROPS_PER_SHEET), side));
  }
  return sheets;
}

/** Returns crop `index` of a sheet as a separate JPEG. */
export async function extractCrop(sheet: Blob, index: number): Promise<Blob> {
  using raster = makeDisposable(await decodeImage(sheet));
  const { column, row } = getSheetCell(index);
  const side = raster.width / SHEET_COLUMN_COUNT;
  const cell = { x: column * side, y: row * side, width: side, height: side };
  return await encodePixels(
    (await raster.readWindow(cell, { width: CROP_SIZES.large, height: CROP_SIZES.large }))!,
    0.9,
  );
}

/** Returns a single-crop sheet for `box`, which is in the coordinates of the full image of `imageSize`. */
export async function cropPreview(preview: Blob, box: Box, imageSize: Size): Promise<Blob> {
  using raster = makeDisposable(await decodeImage(preview));
  const [scaleX, scaleY] = [raster.width / imageSize.width, raster.height / imageSize.height];
  const { x, y, width, height } = computeCropWindow(box, imageSize);
  const window = { x: x * scaleX, y: y * scaleY, width: width * scaleX, height: height * scaleY };
  const side = CROP_SIZES.large;
  return await encodeSheet([await raster.readWindow(window, { width: side, height: side })], side);
}

function getPreviewSize(size: Size): Size {
  return scaleSize(size, Math.min(1, PREVIEW_LONG_SIDE / getLongSide(size)));
}

/** Resolves to the whole image at the size of its preview, or to undefined if it has no data. */
export function readOverview(raster: Raster): Promise<Pixels | undefined> {
  return raster.readWindow(sizeToRect(raster), getPreviewSize(raster));
}

/** Returns a downscaled copy of the image, which is shown when the original file is unavailable. */
export async function createPreview(raster: Raster): Promise<Blob> {
  return encodePixels((await readOverview(raster)) ?? createBlankPixels(getPreviewSize(raster)), 0.8);
}
