import {
  BufferTarget,
  CanvasSource,
  EncodedPacket,
  EncodedVideoPacketSource,
  MovOutputFormat,
  Mp4OutputFormat,
  Output,
  Quality,
  WebMOutputFormat,
  type OutputFormat,
  type Rotation,
  type VideoCodec,
  canEncodeVideo,
  MpegTsOutputFormat,
} from 'mediabunny';
import { expect, test, vi } from 'vitest';
import { createCanvasContext } from '../../../src/media/image/canvas.ts';
import { VideoFile, type DecodedFrame } from '../../../src/media/video/video-file.ts';
import { VideoPlayer } from '../../../src/media/video/video-player.ts';

const FRAME_RATE = 30_000 / 1001;
const FRAME_COUNT = 60;
const FULL_RANGE = { start: 0, end: Infinity };

/** Each frame shows its index as six binary bars, least significant on the left. */
async function createNumberedVideo(
  format: OutputFormat,
  { rotation = 0 as Rotation, firstTime = 0, codec = 'vp9' as VideoCodec } = {},
): Promise<Blob> {
  const context = createCanvasContext({ width: 192, height: 96 });
  const source = new CanvasSource(context.canvas, {
    codec,
    quality: new Quality({ bitrate: 2e6 }),
    keyFrameInterval: 0.5,
  });
  const output = new Output({ format, target: new BufferTarget() });
  output.addVideoTrack(source, { rotation });
  await output.start();
  for (let frame = 0; frame < FRAME_COUNT; frame++) {
    for (let bit = 0; bit < 6; bit++)
      Object.assign(context, { fillStyle: (frame >> bit) & 1 ? '#fff' : '#000' }).fillRect(32 * bit, 0, 32, 96);
    await source.add(firstTime + frame / FRAME_RATE, 1 / FRAME_RATE);
  }
  await output.finalize();
  return new Blob([output.target.buffer!]);
}

function readFrameNumber(draw: DecodedFrame['drawFrame'], size = { width: 6, height: 1 }): number {
  const context = createCanvasContext(size);
  draw(context);
  const { data } = context.getImageData(0, 0, size.width, size.height);
  return [0, 1, 2, 3, 4, 5].reduce((number, bit) => number + (data[4 * bit]! > 128 ? 2 ** bit : 0), 0);
}

async function readFrameNumbers(frames: AsyncIterable<DecodedFrame>): Promise<number[]> {
  return Array.fromAsync(frames, ({ drawFrame }) => readFrameNumber(drawFrame));
}

const createFastStartFormat = () => new Mp4OutputFormat({ fastStart: 'in-memory' });

test.each([
  ['MP4', () => createNumberedVideo(new Mp4OutputFormat())],
  ['MOV', () => createNumberedVideo(new MovOutputFormat())],
  ['WebM that starts at 7 s', () => createNumberedVideo(new WebMOutputFormat(), { firstTime: 7 })],
])('%s yields exactly the requested frames', async (_, createVideo) => {
  const video = await VideoFile.open(await createVideo());
  expect(video.info).toMatchObject({
    duration: expect.closeTo(2, 1),
    frameRate: expect.closeTo(FRAME_RATE, 1),
    declaredDuration: undefined,
    isTruncated: false,
  });
  expect(await readFrameNumbers(video.readFrames(FULL_RANGE))).toEqual([...Array(FRAME_COUNT).keys()]);
  expect(await readFrameNumbers(video.readFrames({ start: 0.51, end: 1.5 }, 5))).toEqual([15, 18, 24, 30, 36, 42, 44]);

  const player = new VideoPlayer(video.info, video);
  const readDisplayedNumber = () => readFrameNumber((context) => context.drawImage(player.canvas, 0, 0, 6, 1));
  for (const frame of [50, 3, 37]) player.seekToFrame(frame);
  await vi.waitFor(() => expect(readDisplayedNumber()).toBe(37), 20_000);
  player.stepFrames(-1);
  await vi.waitFor(() => expect(readDisplayedNumber()).toBe(36), 20_000);
  expect(player.store.getState().frameTime).toBeCloseTo(36 / FRAME_RATE, 2);
  player.close();
});

test('rotation metadata is applied', async () => {
  const video = await VideoFile.open(await createNumberedVideo(new Mp4OutputFormat(), { rotation: 90 }));
  expect(video.info.size).toEqual({ width: 96, height: 192 });
  expect(
    await video.withFrame(11.5 / FRAME_RATE, ({ drawFrame }) => readFrameNumber(drawFrame, { width: 1, height: 6 })),
  ).toBe(11);
});

test.each([
  ['MP4', createFastStartFormat],
  ['WebM', () => new WebMOutputFormat()],
])('a truncated %s yields its remaining frames and its declared duration', async (_, format) => {
  const file = await createNumberedVideo(format());
  const video = await VideoFile.open(file.slice(0, Math.floor(file.size * 0.6)));
  expect(video.info.declaredDuration).toBeCloseTo(2, 1);
  const numbers = await readFrameNumbers(video.readFrames(FULL_RANGE));
  expect(numbers).toEqual([...Array(Math.round(video.info.duration * FRAME_RATE)).keys()]);
});

test('corruption in the middle of a file throws instead of shortening the video', async () => {
  const bytes = new Uint8Array(await (await createNumberedVideo(createFastStartFormat())).arrayBuffer());
  const video = await VideoFile.open(new Blob([bytes.fill(0, bytes.length * 0.5, bytes.length * 0.8)]));
  await expect(readFrameNumbers(video.readFrames(FULL_RANGE))).rejects.toThrow('cannot be read beyond');
});

test('an unreadable file is rejected with its cause and a remedy', async () => {
  const unfinished = await createNumberedVideo(new Mp4OutputFormat({ fastStart: false }));
  await expect(VideoFile.open(unfinished.slice(0, unfinished.size / 2))).rejects.toThrow('flat battery');
  await expect(VideoFile.open(new Blob())).rejects.toThrow('empty');
  await expect(
    VideoFile.open(await createCanvasContext({ width: 8, height: 8 }).canvas.convertToBlob()),
  ).rejects.toThrow('not an MP4');
});

test('the error names H.265 if the browser has no decoder for it', async (context) => {
  const decoderConfig = {
    codec: 'hvc1.1.6.L93.B0',
    codedWidth: 64,
    codedHeight: 64,
    description: Uint8Array.of(1, 1, 96, ...Array(20).fill(0)),
  };
  if ((await VideoDecoder.isConfigSupported({ codec: decoderConfig.codec })).supported)
    context.skip('this browser decodes H.265');
  const source = new EncodedVideoPacketSource('hevc');
  const output = new Output({ format: new Mp4OutputFormat(), target: new BufferTarget() });
  output.addVideoTrack(source);
  await output.start();
  await source.add(new EncodedPacket(Uint8Array.of(0, 0, 0, 2, 38, 1), 'key', 0, 0.04), { decoderConfig });
  await output.finalize();
  await expect(VideoFile.open(new Blob([output.target.buffer!]))).rejects.toThrow(/H\.265.*Convert it to H\.264/);
});

function createIndexRange(start: number, end: number): number[] {
  return Array.from({ length: end - start }, (_, index) => start + index);
}

/** Returns an MP4 with an edit list. Each edit is its first frame, or -1 if it is empty, its frame count and its rate. */
async function createEditedVideo(edits: number[][]): Promise<Blob> {
  const bytes = new Uint8Array(
    await (await createNumberedVideo(new Mp4OutputFormat({ fastStart: false }))).arrayBuffer(),
  );
  const view = new DataView(bytes.buffer);
  const findBox = (type: string): number => new TextDecoder('latin1').decode(bytes).lastIndexOf(type) - 4;
  const toTicks = (frameCount: number, headerType: string): number =>
    Math.round((frameCount / FRAME_RATE) * view.getUint32(findBox(headerType) + 20));
  const entries = edits.flatMap(([firstFrame, frameCount, rate = 1]) => [
    toTicks(frameCount! / rate, 'mvhd'),
    firstFrame! < 0 ? -1 : toTicks(firstFrame!, 'mdhd'),
    rate << 16,
  ]);
  const size = 24 + 4 * entries.length;
  const editBox = new DataView(new ArrayBuffer(size));
  const [edts, elst] = [0x65647473, 0x656c7374];
  [size, edts, size - 8, elst, 0, edits.length, ...entries].forEach((value, index) =>
    editBox.setInt32(4 * index, value),
  );
  for (const offset of ['moov', 'trak'].map(findBox)) view.setUint32(offset, view.getUint32(offset) + size);
  return new Blob([bytes.slice(0, findBox('mdia')), editBox, bytes.slice(findBox('mdia'))]);
}

test.each([
  ['a trimmed end', [[0, 25]], createIndexRange(0, 25), []],
  [
    'a trimmed start and an empty edit',
    [
      [-1, 30],
      [20, 25],
    ],
    createIndexRange(20, 45),
    [],
  ],
  [
    'a cut in the middle',
    [
      [0, 10],
      [40, 10],
    ],
    [...createIndexRange(0, 10), ...createIndexRange(40, 50)],
    [40],
  ],
  [
    'reordered edits',
    [
      [35, 10],
      [5, 10],
    ],
    [...createIndexRange(35, 45), ...createIndexRange(5, 15)],
    [5],
  ],
  [
    'contiguous edits',
    [
      [0, 10],
      [10, 10],
    ],
    createIndexRange(0, 20),
    [],
  ],
])('an MP4 with %s yields the frames that a player shows', async (_, edits, expectedNumbers, expectedCuts) => {
  const video = await VideoFile.open(await createEditedVideo(edits));
  expect(video.info.duration).toBeCloseTo(expectedNumbers.length / FRAME_RATE, 2);
  expect(video.info.declaredDuration).toBeUndefined();
  const frames = await Array.fromAsync(video.readFrames(FULL_RANGE), ({ drawFrame, followsCut }) => ({
    number: readFrameNumber(drawFrame),
    followsCut,
  }));
  expect(frames.map(({ number }) => number)).toEqual(expectedNumbers);
  expect(frames.filter(({ followsCut }) => followsCut).map(({ number }) => number)).toEqual(expectedCuts);
  expect(await video.withFrame(15.5 / FRAME_RATE, ({ drawFrame }) => readFrameNumber(drawFrame))).toBe(
    expectedNumbers[15],
  );
});

test('an edit at double rate halves the duration', async () => {
  const video = await VideoFile.open(await createEditedVideo([[10, 40, 2]]));
  expect(video.info.duration).toBeCloseTo(20 / FRAME_RATE, 2);
  expect(await readFrameNumbers(video.readFrames(FULL_RANGE))).toEqual(createIndexRange(10, 50));
});

test('a truncated fragmented MP4 yields its complete frames and reports the truncation', async () => {
  const file = await createNumberedVideo(
    new Mp4OutputFormat({ fastStart: 'fragmented', minimumFragmentDuration: 0.5 }),
  );
  expect((await VideoFile.open(file)).info.isTruncated).toBe(false);
  const lastDataOffset = new TextDecoder('latin1').decode(await file.arrayBuffer()).lastIndexOf('mdat');
  const video = await VideoFile.open(file.slice(0, lastDataOffset + 10));
  expect(video.info.isTruncated).toBe(true);
  expect(video.info.duration).toBeGreaterThan(1);
  expect(await readFrameNumbers(video.readFrames(FULL_RANGE))).toEqual(
    createIndexRange(0, Math.round(video.info.duration * FRAME_RATE)),
  );
});

test('concatenated transport streams play in sequence, whatever their timestamps', async (context) => {
  if (!(await canEncodeVideo('avc'))) context.skip('this browser cannot encode H.264');
  const parts = await Promise.all(
    [5, 5, 900, 1].map((firstTime) => createNumberedVideo(new MpegTsOutputFormat(), { firstTime, codec: 'avc' })),
  );
  // The second part ends with an incomplete packet.
  const video = await VideoFile.open(new Blob(parts.toSpliced(2, 0, parts[0]!.slice(0, 100))));
  expect(video.info).toMatchObject({ duration: expect.closeTo(8, 1), isTruncated: false });
  expect(await readFrameNumbers(video.readFrames(FULL_RANGE))).toEqual(
    parts.flatMap(() => createIndexRange(0, FRAME_COUNT)),
  );
  expect(await video.withFrame(130.5 / FRAME_RATE, ({ drawFrame }) => readFrameNumber(drawFrame))).toBe(10);
  expect((await VideoFile.open(parts[0]!.slice(0, -100))).info.isTruncated).toBe(true);
});
