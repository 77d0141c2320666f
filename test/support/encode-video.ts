import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type * as Library from 'mediabunny';
import { launchChromium } from './chromium.ts';

declare const Mediabunny: typeof Library;

const CACHE_DIRECTORY = resolve(import.meta.dirname, '../.output/videos');

/** Returns the frames as VP9 in an MP4 whose index comes first. The result is cached on disk by a hash of its inputs. */
export async function encodeVideo(jpegs: Buffer[], rate: number): Promise<Buffer> {
  const inputs = Buffer.concat([readFileSync(import.meta.filename), Buffer.from(String(rate)), ...jpegs]);
  const path = join(CACHE_DIRECTORY, `${createHash('sha256').update(inputs).digest('hex')}.mp4`);
  if (!existsSync(path)) {
    mkdirSync(CACHE_DIRECTORY, { recursive: true });
    const temporaryPath = `${path}.${crypto.randomUUID()}`;
    writeFileSync(temporaryPath, await encodeInChromium(jpegs, rate));
    renameSync(temporaryPath, path);
  }
  return readFileSync(path);
}

/** Encodes with Chromium's WebCodecs, so that no other tool is needed. */
async function encodeInChromium(jpegs: Buffer[], rate: number): Promise<Buffer> {
  const browser = await launchChromium();
  try {
    const page = await browser.newPage();
    // WebCodecs requires a secure context, which a file: URL provides.
    await page.goto(`file://${resolve('package.json')}`);
    await page.addScriptTag({ path: 'node_modules/mediabunny/dist/bundles/mediabunny.min.cjs' });
    const encoded = await page.evaluate(
      async ([frames, rate]) => {
        const { BufferTarget, Mp4OutputFormat, Output, Quality, VideoSample, VideoSampleSource } = Mediabunny;
        const output = new Output({
          format: new Mp4OutputFormat({ fastStart: 'in-memory' }),
          target: new BufferTarget(),
        });
        const source = new VideoSampleSource({ codec: 'vp9', quality: new Quality('very-high') });
        output.addVideoTrack(source);
        await output.start();
        for (const [index, frame] of frames.entries()) {
          const image = await createImageBitmap(new Blob([Uint8Array.fromBase64(frame)]));
          const sample = new VideoSample(image, { timestamp: index / rate, duration: 1 / rate });
          await source.add(sample);
          sample.close();
        }
        await output.finalize();
        return new Uint8Array(output.target.buffer!).toBase64();
      },
      [jpegs.map((jpeg) => jpeg.toString('base64')), rate] as const,
    );
    return Buffer.from(encoded, 'base64');
  } finally {
    await browser.close();
  }
}
