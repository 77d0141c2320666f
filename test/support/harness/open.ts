import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { DetectionSettings } from '../../../src/detection/settings.ts';
import { ISOLATION_HEADERS } from '../../../src/offline/headers.ts';
import { runBuild } from '../build.ts';
import { launchChromium } from '../chromium.ts';
import { serveDirectory } from '../static-server.ts';
import type { harness as pageHarness } from './page.ts';

declare const harness: typeof pageHarness;

/** Left, top, width, height, score and class. */
export type DetectionRow = [number, number, number, number, number, number];

/**
 * Opens the production worker behind a bare page, in headless Chromium. Without `prebuiltDirectory`, it is built with
 * the bundled models in a temporary directory.
 */
export async function openHarness(prebuiltDirectory?: string, chromiumArgs: string[] = []) {
  const directory = prebuiltDirectory ?? mkdtempSync(join(tmpdir(), 'speck-harness-'));
  if (!prebuiltDirectory) runBuild('harness', 'bundled', directory);
  const server = await serveDirectory(directory, () => ISOLATION_HEADERS);
  const browser = await launchChromium(['--enable-unsafe-webgpu', ...chromiumArgs]);
  const page = await browser.newPage();
  await page.goto(server.url);

  return {
    page,
    /** `model` is a bundled model's id or a directory with a manifest. It defaults to the app's photo model. */
    async loadModel(model: string | undefined, request: Parameters<typeof harness.loadModel>[1]) {
      const isDirectory = model !== undefined && existsSync(join(model, 'manifest.json'));
      const fileNames = isDirectory
        ? readdirSync(model).filter((name) => /\.(onnx|tflite)$|^manifest\.json$/.test(name))
        : [];
      await page.setInputFiles(
        '#model',
        fileNames.map((name) => join(model!, name)),
      );
      return page.evaluate(([id, request]) => harness.loadModel(id, request), [model, request] as const);
    },
    async detectFile(path: string, settings: Partial<DetectionSettings>, includesCrops = false) {
      await page.setInputFiles('#image', path);
      const result = await page.evaluate(([settings, includesCrops]) => harness.detectFile(settings, includesCrops), [
        settings,
        includesCrops,
      ] as const);
      return { ...result, rows: JSON.parse(result.rows) as DetectionRow[] };
    },
    async runPeer(model: string, path: string) {
      await page.setInputFiles('#model', model);
      await page.setInputFiles('#image', path);
      return page.evaluate(() => harness.runPeer());
    },
    async close() {
      await browser.close();
      await server.close();
      if (!prebuiltDirectory) rmSync(directory, { recursive: true });
    },
  };
}
