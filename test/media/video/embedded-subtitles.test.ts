import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { parseDjiSubtitles } from '../../../src/geo/telemetry.ts';
import { readEmbeddedTelemetry } from '../../../src/media/video/embedded-subtitles.ts';
import { createSearchSubtitles, getDroneLocation } from '../../support/search-flight.ts';

describe.skipIf(spawnSync('ffmpeg', ['-version']).status !== 0)('subtitles in a video (needs FFmpeg)', () => {
  const directory = mkdtempSync(join(tmpdir(), 'speck-subtitles-'));
  afterAll(() => rmSync(directory, { recursive: true }));
  const { buffer: subtitles } = createSearchSubtitles(true);
  writeFileSync(join(directory, 'flight.srt'), subtitles);
  const runFfmpeg = (line: string): Blob => {
    execFileSync('ffmpeg', ['-v', 'error', '-y', ...line.split(' ')], { cwd: directory });
    return new Blob([readFileSync(join(directory, line.split(' ').at(-1)!))]);
  };
  const SOURCE = '-f lavfi -i color=size=32x32:rate=10:duration=3';
  const embed = (output: string) => runFfmpeg(`${SOURCE} -i flight.srt -c:v mpeg4 -c:s mov_text ${output}`);

  test.for(['a.mp4', 'a.mov', '-movflags faststart a.mp4'])('%s gives what the .SRT file gives', async (output) => {
    expect(await readEmbeddedTelemetry(embed(output))).toEqual(parseDjiSubtitles(subtitles.toString()));
  });

  test('a copy that is trimmed by an edit list starts at the first cue shown', async () => {
    embed('a.mp4');
    const { samples } = (await readEmbeddedTelemetry(runFfmpeg('-ss 1 -i a.mp4 -map 0 -c copy b.mp4')))!;
    expect(samples[0]!.time).toBe(0);
    expect(samples[0]!.location!.latitude).toBeCloseTo(getDroneLocation(1).latitude, 6);
  });

  test('a file that is cut off gives its first cues, and one without subtitles gives none', async () => {
    const whole = embed('-movflags faststart a.mp4');
    expect((await readEmbeddedTelemetry(whole.slice(0, whole.size - 2000)))!.samples.at(-1)!.time).toBeLessThan(2.5);
    for (const file of [runFfmpeg(`${SOURCE} -c:v mpeg4 c.mp4`), whole.slice(0, 700), new Blob(['text'])])
      expect(await readEmbeddedTelemetry(file)).toBeUndefined();
  });
});
