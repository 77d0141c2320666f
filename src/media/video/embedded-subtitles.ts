import pLimit from 'p-limit';
import { parseDjiCues, thinCues, type Telemetry } from '../../geo/telemetry.ts';
import { findBox, readBytes, readChildBoxes, readEditList, readHeaderField, type IsoBox } from './iso-boxes.ts';

// mediabunny reads no subtitle tracks, so this reads the sample table of an MP4's or a QuickTime file's timed text.

interface TextSample {
  /** In seconds. */
  time: number;
  offset: number;
  size: number;
}

const TEXT_HANDLER_TYPES = ['sbtl', 'text'];
/** Ten hours at 60 cues a second. */
const MAX_SAMPLE_COUNT = 2.2e6;
/** A text sample starts with its length, in 16 bits. */
const MAX_TEXT_BYTES = 2 + 0xffff;
const READ_CONCURRENCY = 8;

/** Resolves to the 32-bit fields of a box after its version and flags, or to none if it is absent. */
async function readFields(file: Blob, path: string[], parent: IsoBox): Promise<number[]> {
  const box = await findBox(file, path, parent);
  const view = box ? await readBytes(file, box.start + 4, box.end) : new DataView(new ArrayBuffer(0));
  return Array.from({ length: view.byteLength >> 2 }, (_, index) => view.getUint32(4 * index));
}

/** Resolves to the samples of `track`, with media times. A table that is inconsistent gives fewer. */
async function readSampleTable(file: Blob, track: IsoBox, timescale: number): Promise<TextSample[]> {
  const readTable = (type: string): Promise<number[]> => readFields(file, ['mdia', 'minf', 'stbl', type], track);
  const [timeRuns, chunkRuns, shortOffsets, longOffsets] = await Promise.all(
    ['stts', 'stsc', 'stco', 'co64'].map(async (type) => (await readTable(type)).slice(1)),
  );
  const sizeFields = await readTable('stsz');
  const [commonSize = 0, declaredCount = 0] = sizeFields;
  const sampleCount = Math.min(declaredCount, commonSize ? MAX_SAMPLE_COUNT : sizeFields.length - 2);
  const chunkOffsets = shortOffsets!.concat(
    longOffsets!.flatMap((low, index) => (index % 2 ? longOffsets![index - 1]! * 2 ** 32 + low : [])),
  );

  const samples: TextSample[] = [];
  let [ticks, timeRunIndex, countInTimeRun, chunkRunIndex] = [0, 0, 0, 0];
  chunkOffsets.forEach((offset, chunkIndex) => {
    // A run is its first chunk, counted from 1, its samples per chunk, and a description index.
    while (chunkRuns![chunkRunIndex + 3]! <= chunkIndex + 1) chunkRunIndex += 3;
    for (let index = 0; index < chunkRuns![chunkRunIndex + 1]! && samples.length < sampleCount; index++) {
      const size = commonSize || sizeFields[2 + samples.length]!;
      samples.push({ time: ticks / timescale, offset, size });
      offset += size;
      ticks += timeRuns![timeRunIndex + 1] ?? 0;
      if (++countInTimeRun >= timeRuns![timeRunIndex]!) [timeRunIndex, countInTimeRun] = [timeRunIndex + 2, 0];
    }
  });
  return samples;
}

/** Resolves to the non-empty samples of `track` that a player shows, with times from the first frame shown. */
async function readShownSamples(file: Blob, track: IsoBox): Promise<TextSample[]> {
  const timescale = await readHeaderField(file, ['mdia', 'mdhd'], track);
  if (!timescale) return [];
  const samples = (await readSampleTable(file, track, timescale)).filter(({ size }) => size > 2);
  const edits = await readEditList(file, (await readHeaderField(file, ['tkhd'], track))!, 'media');
  if (edits.length === 0) return samples;
  let start = 0;
  return edits.flatMap(({ sourceStart, sourceEnd, playbackRate }) => {
    const shown = samples
      .filter(({ time }, index) => time < sourceEnd && (samples[index + 1]?.time ?? Infinity) > sourceStart)
      .map((sample) => ({ ...sample, time: start + Math.max(0, sample.time - sourceStart) / playbackRate }));
    start += (sourceEnd - sourceStart) / playbackRate;
    return shown;
  });
}

/** Resolves to the telemetry in the first subtitle track of an MP4 or QuickTime file that has any. */
export async function readEmbeddedTelemetry(file: Blob): Promise<Telemetry | undefined> {
  const movie = await findBox(file, ['moov']);
  if (!movie) return;
  for await (const track of readChildBoxes(file, movie)) {
    const handler = track.type === 'trak' && (await findBox(file, ['mdia', 'hdlr'], track));
    if (!handler || !TEXT_HANDLER_TYPES.includes(await file.slice(handler.start + 8, handler.start + 12).text()))
      continue;
    const samples = thinCues(await readShownSamples(file, track));
    const cues = await pLimit(READ_CONCURRENCY).map(samples, async ({ time, offset, size }) => ({
      time,
      text: await file.slice(offset + 2, offset + Math.min(size, MAX_TEXT_BYTES)).text(),
    }));
    // A file that was cut off lacks its last samples.
    const telemetry = parseDjiCues(cues.filter(({ text }) => text));
    if (telemetry) return telemetry;
  }
}
