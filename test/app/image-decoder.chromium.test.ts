import { expect, test } from 'vitest';
import { BrowserImageDecoder } from '../../src/app/browser/image-decoder.ts';
import { createCanvasContext, encodeJpeg } from '../../src/media/image/canvas.ts';
import { getSheetCell } from '../../src/media/image/crops.ts';

async function readCenterGray(jpeg) {
  const context = createCanvasContext({ width: 128, height: 128 });
  context.drawImage(await createImageBitmap(new Blob([jpeg])), 0, 0);
  return context.getImageData(64, 64, 1, 1).data[0];
}

test('concurrent extractCrop calls each return their own cell of the sheet', async () => {
  const grayLevels = Array.from({ length: 16 }, (_, index) => 15 * index);
  const context = createCanvasContext({ width: 224, height: 224 });
  for (const [index, gray] of grayLevels.entries()) {
    const { column, row } = getSheetCell(index);
    context.fillStyle = `rgb(${gray} ${gray} ${gray})`;
    context.fillRect(56 * column, 56 * row, 56, 56);
  }
  const sheet = await encodeJpeg(context, 0.9);
  using decoder = new BrowserImageDecoder();
  const crops = await Promise.all(grayLevels.map((_, index) => decoder.extractCrop(sheet, index)));
  expect(await Promise.all(crops.map(readCenterGray))).toEqual(grayLevels.map((gray) => expect.closeTo(gray, -0.8)));
});
