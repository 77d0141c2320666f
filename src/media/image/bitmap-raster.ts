import type { Raster } from '../../core/raster.ts';
import { assertCanvasReadable, createCanvasContext, fillNoData } from './canvas.ts';
import { drawDownscaled, MIN_BILINEAR_SCALE } from './downscale.ts';

/** Reads are synchronous, so all of a thread's rasters can share one canvas. */
let sharedContext: OffscreenCanvasRenderingContext2D | undefined;

/** Wraps a decoded photo or a video frame. Closing the Raster closes `image`. */
export function createBitmapRaster(image: ImageBitmap | VideoFrame): Raster {
  assertCanvasReadable();
  const [width, height] =
    'displayWidth' in image ? [image.displayWidth, image.displayHeight] : [image.width, image.height];
  return {
    width,
    height,
    async readWindow(window, size) {
      if (!sharedContext || sharedContext.canvas.width < size.width || sharedContext.canvas.height < size.height)
        sharedContext = createCanvasContext(size);
      const scale = Math.min(size.width / window.width, size.height / window.height);
      drawDownscaled(sharedContext, size, scale, (context, drawSize) => {
        fillNoData(context, drawSize);
        const [scaleX, scaleY] = [drawSize.width / window.width, drawSize.height / window.height];
        // Bilinear sampling is twice as fast as mipmapping.
        context.imageSmoothingQuality = Math.min(scaleX, scaleY) < MIN_BILINEAR_SCALE ? 'medium' : 'low';
        // With a clip instead of a source rectangle, the browser reuses its mipmaps.
        context.save();
        context.beginPath();
        context.rect(0, 0, drawSize.width, drawSize.height);
        context.clip();
        context.drawImage(image, -window.x * scaleX, -window.y * scaleY, width * scaleX, height * scaleY);
        context.restore();
      });
      return sharedContext.getImageData(0, 0, size.width, size.height);
    },
    close: () => image.close(),
  };
}
