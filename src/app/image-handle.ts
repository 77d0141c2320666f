import type { ImageService } from '../../workers/image-service.ts';
import type { Box, Point, Rect, Size } from '../core/geometry.ts';
import type { ColorBands } from '../core/raster.ts';
import type { BoxAnnotation } from '../media/image/annotations.ts';
import type { ContrastRange, ThermalScale } from '../ranking/thermal-image.ts';
import { WorkerClient } from './worker-client.ts';

/** A photo or a mosaic that is open in a dedicated worker, so that rendering never waits for detection. */
export interface ImageHandle {
  size: Size;
  /** Resolves to `window` of the image, resampled to `size`. The caller closes the bitmap. */
  renderWindow(window: Rect, size: Size, contrast?: ContrastRange): Promise<ImageBitmap>;
  /** Resolves to undefined for a picture in natural colors. `contrast` and `readThermalValue` require its result. */
  loadThermalScale(): Promise<ThermalScale | undefined>;
  /** Resolves to the value of the pixel at `point`, which is within the image, or to NaN if it has no data. */
  readThermalValue(point: Point): Promise<number>;
  createCropSheets(boxes: readonly Box[]): Promise<Blob[]>;
  /** Resolves to a JPEG of the image with `annotations`, downscaled if it exceeds the canvas size limit. */
  renderAnnotated(annotations: readonly BoxAnnotation[]): Promise<Blob>;
  /** Terminates the worker. Pending calls reject. */
  close(): void;
}

export function startImageWorker(): WorkerClient<ImageService> {
  return new WorkerClient(new Worker(new URL('../../workers/image.worker.ts', import.meta.url), { type: 'module' }));
}

export async function openImage(file: Blob, signal?: AbortSignal, bands?: ColorBands): Promise<ImageHandle> {
  const client = startImageWorker();
  const close = (): void => client.terminate(new Error('ImageHandle is closed.'));
  try {
    return {
      size: await client.callService((service) => service.openImage(file, bands), signal),
      renderWindow: (window, size, contrast) =>
        client.callService((service) => service.renderWindow(window, size, contrast)),
      loadThermalScale: () => client.callService((service) => service.loadThermalScale()),
      readThermalValue: (point) => client.callService((service) => service.readThermalValue(point)),
      createCropSheets: (boxes) => client.callService((service) => service.createCropSheets(boxes)),
      renderAnnotated: (annotations) => client.callService((service) => service.renderAnnotated(annotations)),
      close,
    };
  } catch (error) {
    close();
    throw error;
  }
}
