import sharp from 'sharp';
import { expect, test } from 'vitest';
import { checkAccessibility, setUpApp } from '../support/app.ts';
import { addFiles, createPhotoFile, exportCsvRows, waitUntilDone } from '../support/survey-steps.ts';
import { createTinyModel } from '../support/tiny-model.ts';
import { createUltralyticsModel } from '../support/ultralytics-model.ts';

const app = setUpApp();
const { manifest: fast, files: modelFiles } = createTinyModel('fast');
const createFile = (name, content) => ({ name, mimeType: 'application/octet-stream', buffer: Buffer.from(content) });
const weights = modelFiles.get(fast.files.int8.path);
const onnx = createFile('boats.onnx', weights);
const boats = {
  ...fast,
  id: 'boats',
  name: 'Boats <b>& buoys',
  classes: fast.classes.map((each) =>
    each.group === 'vehicle' ? { ...each, name: `${each.name}-boat`, label: 'Boat' } : each,
  ),
  files: { int8: { path: 'boats.onnx' } },
};
const createManifestFile = (changes = {}) => createFile('manifest.json', JSON.stringify({ ...boats, ...changes }));

async function openDialog(page) {
  await page.getByRole('button', { name: 'Settings' }).click();
  await page.getByRole('button', { name: 'Add model' }).click();
  const dialog = page.getByRole('dialog', { name: 'Add model' });
  const submit = async (files) => {
    await dialog.getByLabel('Choose model files').setInputFiles(files);
    await dialog.getByRole('button', { name: 'Check and add' }).click();
  };
  return { dialog, submit };
}

test('an added model persists and detects its own classes, and its results remain after its removal', async () => {
  const page = await app.openPage();
  const { submit } = await openDialog(page);
  // With a BOM and CRLF, as Notepad saves it.
  await submit([createFile('manifest.json', `\ufeff${JSON.stringify(boats, null, 2).replaceAll('\n', '\r\n')}`), onnx]);
  await page.getByRole('list', { name: 'Your own models' }).getByText(boats.name).waitFor();
  await checkAccessibility(page, 'settings');

  await page.reload();
  await addFiles(page, await createPhotoFile('harbour.jpg'));
  await waitUntilDone(page);
  const rows = await exportCsvRows(page);
  expect(rows.filter((row) => Object.values(row).some((value) => /boat$/i.test(value)))).toHaveLength(3);

  await page.getByRole('button', { name: 'Settings' }).click();
  const removeModel = async () => {
    await page.getByRole('button', { name: `Remove ${boats.name}` }).click();
    await page.getByRole('button', { name: 'Remove', exact: true }).click();
  };
  await removeModel();
  await page.getByRole('dialog').getByRole('button', { name: 'Undo' }).click();
  await expect.poll(() => page.getByRole('dialog').locator('option:checked').allTextContents()).toContain(boats.name);
  await removeModel();
  await expect.poll(() => page.getByRole('option').allTextContents()).not.toContain(boats.name);
  await page.reload();
  await waitUntilDone(page);
  expect(await exportCsvRows(page)).toEqual(rows);
});

test('a model that does not match its manifest is rejected with the expected and actual values', async () => {
  const page = await app.openPage();
  const { dialog, submit } = await openDialog(page);
  const otherLayout = fast.input.layout === 'rgba-uint8' ? 'nchw-float32' : 'rgba-uint8';
  const cases = [
    [[onnx], /manifest \(\.json\) too/],
    [
      [createManifestFile({ classes: boats.classes.slice(0, 3) })],
      /be float32 \[1, \d+, 3\], but it is float32 \[1, \d+, 5\]/,
    ],
    [[createManifestFile({ anchors: { ...fast.anchors, grid: 3 } })], /For a 256 × 160 input .* but it is/],
    [[createManifestFile({ input: { ...fast.input, layout: otherLayout } })], /expects the input .* but it is/],
    [[createManifestFile({ outputs: { logits: 'scores', deltas: 'deltas' } })], /named "scores", but the model has/],
    [[createManifestFile({ id: 'fast' })], /one of Speck’s own models/],
    [[createManifestFile({ objectPixels: [200, 4] })], /smaller value comes first\s+→ at objectPixels/],
    [[createManifestFile(), createFile('boats.onnx', weights.subarray(0, 900))], /boats.onnx failed its trial run/],
    [
      [createManifestFile({ files: { int8: { ...fast.files.int8, path: 'boats.onnx' } } })],
      /damaged or of another export/,
    ],
  ];
  for (const [files, message] of cases) {
    await submit(files);
    expect(await dialog.getByRole('alert').textContent()).toMatch(message);
  }
  await checkAccessibility(page, 'add-model');
  await page.keyboard.press('Escape');
  expect(await page.getByRole('list', { name: 'Your own models' }).getByRole('listitem').count()).toBe(0);
});

test('an Ultralytics file that is dropped with a photo searches it, and persists', async () => {
  const page = await app.openPage();
  const rows = [[160, 160, 60, 20, 0.75, 1, Math.PI / 2]];
  const model = createUltralyticsModel({ rows, metadata: { task: 'obb' } });
  const noise = { type: 'gaussian', mean: 128, sigma: 30 } as const;
  const photo = sharp({ create: { width: 320, height: 320, channels: 3, background: '#000', noise } });
  await addFiles(page, [createFile('best.onnx', model), createFile('sea.png', await photo.png().toBuffer())]);
  await waitUntilDone(page);
  await page.reload();
  await waitUntilDone(page);
  expect(await exportCsvRows(page)).toMatchObject([{ class: "Ship's boat", left: '150', top: '130', height: '60' }]);
});
