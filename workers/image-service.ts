import {
  getLongSide,
  scaleSize,
  sizeToRect,
  type Box,
  type Point,
  type Rect,
  type Size,
} from '../src/core/geometry.ts';
import type { ColorBands, Raster } from '../src/core/raster.ts';
import { transfer } from '../src/core/rpc.ts';
import { drawBoxAnnotations, type BoxAnnotation } from '../src/media/image/annotations.ts';
import { encodeJpeg, MAX_CANVAS_PIXELS, toImageData } from '../src/media/image/canvas.ts';
import { createCropSheets, extractCrop, renderWindow } from '../src/media/image/crops.ts';
import { openRaster } from '../src/media/image/open-raster.ts';
import { openThermalImage } from '../src/media/thermal/open-thermal.ts';
import {
  computeContrastStops,
  renderContrast,
  type ContrastRange,
  type ThermalImage,
  type ThermalScale,
} from '../src/ranking/thermal-image.ts';

/** Line widths and fonts of an annotated image are scaled as for a viewport of this width. */
const ANNOTATION_REFERENCE_WIDTH = 2000;
const MAX_CANVAS_SIDE = 16384;

/** The worker side of `ImageHandle`. Holds one open image. */
export class ImageService {
  #file!: Blob;
  #raster!: Raster;
  #thermalImage?: ThermalImage;

  async openImage(file: Blob, bands?: ColorBands): Promise<Size> {
    this.#file = file;
    this.#raster = await openRaster(file, { bands });
    return { width: this.#raster.width, height: this.#raster.height };
  }

  async loadThermalScale(): Promise<ThermalScale | undefined> {
    const image = (this.#thermalImage ??= await openThermalImage(this.#file, this.#raster));
    return image && { unit: image.unit, stops: await computeContrastStops(image) };
  }

  async readThermalValue({ x, y }: Point): Promise<number> {
    const size = { width: 1, height: 1 };
    return (await this.#thermalImage!.readValues({ x: Math.floor(x), y: Math.floor(y), ...size }, size))[0]!;
  }

  async renderWindow(window: Rect, size: Size, contrast?: ContrastRange): Promise<ImageBitmap> {
    const bitmap = contrast
      ? await createImageBitmap(
          toImageData(renderContrast(await this.#thermalImage!.readValues(window, size), size, contrast)),
        )
      : (await renderWindow(this.#raster, window, size)).canvas.transferToImageBitmap();
    return transfer(bitmap, [bitmap]);
  }

  createCropSheets(boxes: readonly Box[]): Promise<Blob[]> {
    return createCropSheets(this.#raster, boxes);
  }

  /** Does not require `openImage`. */
  async extractCrop(sheet: Blob, index: number): Promise<Uint8Array> {
    return new Uint8Array(await (await extractCrop(sheet, index)).arrayBuffer());
  }

  async renderAnnotated(annotations: readonly BoxAnnotation[]): Promise<Blob> {
    const raster = this.#raster;
    // 0.999 allows for rounding the sides up.
    const maxScale = 0.999 * Math.sqrt(MAX_CANVAS_PIXELS / (raster.width * raster.height));
    const scale = Math.min(1, maxScale, MAX_CANVAS_SIDE / getLongSide(raster));
    const size = scaleSize(raster, scale);
    const context = await renderWindow(raster, sizeToRect(raster), size);
    const lineScale = Math.max(1, getLongSide(size) / ANNOTATION_REFERENCE_WIDTH);
    context.scale(lineScale, lineScale);
    drawBoxAnnotations(context, annotations, { scale: scale / lineScale, x: 0, y: 0 }, scaleSize(size, 1 / lineScale));
    return encodeJpeg(context, 0.92);
  }
}
