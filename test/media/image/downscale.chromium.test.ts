import { expect, test, vi } from 'vitest';
import { sizeToRect } from '../../../src/core/geometry.ts';
import { createBitmapRaster } from '../../../src/media/image/bitmap-raster.ts';

test('without area averaging in the browser, a single pixel at any offset survives downscaling', async () => {
  // Simulates Firefox, which lacks imageSmoothingQuality.
  vi.spyOn(OffscreenCanvasRenderingContext2D.prototype, 'imageSmoothingQuality', 'set').mockImplementation(() => {});
  for (let offset = 0; offset < 8; offset++) {
    const image = new ImageData(64, 64);
    new Uint32Array(image.data.buffer).fill(0xff000000)[(16 + offset) * 64 + 40 + offset] = 0xffffffff;
    const raster = createBitmapRaster(await createImageBitmap(image));
    const { data } = await raster.readWindow(sizeToRect(raster), { width: 8, height: 8 });
    const brightPixels = [...data.filter((_, index) => index % 4 === 0).entries()].filter(([, red]) => red > 0);
    expect(brightPixels).toEqual([[2 * 8 + 5, expect.closeTo(255 / 64, -0.5)]]);
  }
});
