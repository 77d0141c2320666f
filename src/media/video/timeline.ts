import {
  BlobSource,
  EncodedPacketSink,
  Input,
  MATROSKA,
  MP4,
  MPEG_TS,
  QTFF,
  WEBM,
  type EncodedPacket,
  type InputVideoTrack,
} from 'mediabunny';
import { videoErrors } from './errors.ts';
import { isIsoFileTruncated, readEditList, type Edit } from './iso-boxes.ts';
import { splitTransportStream } from './transport-stream.ts';

/** A range of one track's timestamps, shown from `start` to `end` on the timeline. */
export interface Segment extends Edit {
  track: InputVideoTrack;
  start: number;
  end: number;
  /** Whether an edit removed or reordered footage before it, so that objects jump. */
  followsCut: boolean;
}

/** What a player shows of a file, in seconds from the first frame shown. */
export interface Timeline {
  /** In order, without gaps. Never empty. */
  segments: Segment[];
  frameRate: number;
  /** The duration in the metadata, if the file holds less. */
  declaredDuration?: number;
  /** Whether the file ends in the middle of its data. */
  isTruncated: boolean;
}

/** A file is truncated if it ends more than this many seconds before its declared end. */
export const END_TOLERANCE_SECONDS = 0.5;
/** Timestamps are rounded to microseconds, so a frame's own time may fall just before it. */
export const TIMESTAMP_EPSILON = 1e-4;

/** Returns the last packet that the file contains. mediabunny finds none at the end of a truncated MP4. */
async function findLastPacket(track: InputVideoTrack, declaredEnd: number | null): Promise<EncodedPacket | null> {
  const sink = new EncodedPacketSink(track);
  const getPacket = (time: number): Promise<EncodedPacket | null> => sink.getPacket(time, { metadataOnly: true });
  const lastPacket = await getPacket(Infinity);
  if (lastPacket || !declaredEnd) return lastPacket;
  let [low, high] = [await track.getFirstTimestamp(), declaredEnd];
  while (high - low > TIMESTAMP_EPSILON) {
    const middle = (low + high) / 2;
    if (await getPacket(middle)) low = middle;
    else high = middle;
  }
  return getPacket(low);
}

async function getVideoTrack(input: Input): Promise<InputVideoTrack | null> {
  return input.getPrimaryVideoTrack().catch((cause: unknown) => {
    throw videoErrors.createError('no-video-track', { cause });
  });
}

/** Appends what a player shows of `track` to `timeline`. Without `edits`, that is every frame. */
async function appendTrack(timeline: Timeline, track: InputVideoTrack, edits: Edit[]): Promise<void> {
  const { segments } = timeline;
  const [firstTimestamp, declaredEnd] = [await track.getFirstTimestampOrNull(), await track.getDurationFromMetadata()];
  const lastPacket = await findLastPacket(track, declaredEnd);
  if (firstTimestamp === null || !lastPacket) return;
  const frameRate = (await track.computeFrameRateMetrics()).bestGuessFrameRate;
  const trackEnd = lastPacket.timestamp + (lastPacket.duration || 1 / frameRate);
  let missingSeconds = 0;
  for (const edit of edits.length > 0 ? edits : [{ sourceStart: -Infinity, sourceEnd: Infinity, playbackRate: 1 }]) {
    const { playbackRate } = edit;
    const [sourceStart, sourceEnd] = [Math.max(edit.sourceStart, firstTimestamp), Math.min(edit.sourceEnd, trackEnd)];
    const expectedEnd = Math.min(edit.sourceEnd, declaredEnd ?? trackEnd);
    missingSeconds += Math.max(0, expectedEnd - Math.max(sourceStart, sourceEnd)) / playbackRate;
    if (sourceEnd <= sourceStart) continue;
    const previous = segments.at(-1);
    const start = previous?.end ?? 0;
    const end = start + (sourceEnd - sourceStart) / playbackRate;
    const followsCut = previous?.track === track && Math.abs(sourceStart - previous.sourceEnd) > 1.5 / frameRate;
    segments.push({ track, sourceStart, sourceEnd, playbackRate, start, end, followsCut });
    timeline.frameRate ||= frameRate * playbackRate;
  }
  if (missingSeconds > END_TOLERANCE_SECONDS) timeline.declaredDuration = (segments.at(-1)?.end ?? 0) + missingSeconds;
}

/** Reads the timeline of a video file. Adds each `Input` that it opens to `inputs`, which the caller disposes. */
export async function readTimeline(file: Blob, inputs: Input[]): Promise<Timeline> {
  const openInput = (blob: Blob): Input => {
    // A prefetch error occurs again when those bytes are read.
    const source = new BlobSource(blob, { handleUnhandledError: () => undefined });
    return inputs[inputs.push(new Input({ source, formats: [MP4, QTFF, WEBM, MATROSKA, MPEG_TS] })) - 1]!;
  };
  const input = openInput(file);
  if (!(await input.canRead())) throw videoErrors.createError('unsupported-container');
  const format = await input.getFormat();
  const track = await getVideoTrack(input);
  if (!track)
    throw videoErrors.createError((await input.getAudioTracks()).length > 0 ? 'audio-only' : 'no-video-track');

  const timeline: Timeline = { segments: [], frameRate: 0, isTruncated: false };
  if (format === MPEG_TS) {
    const { ranges, isTruncated } = await splitTransportStream(file);
    timeline.isTruncated = isTruncated;
    for (const { start, end } of ranges) {
      const rangeTrack = await getVideoTrack(openInput(file.slice(start, end)));
      if (rangeTrack) await appendTrack(timeline, rangeTrack, []);
      else timeline.isTruncated = true;
    }
  } else if (format === MP4 || format === QTFF) {
    timeline.isTruncated = await isIsoFileTruncated(file);
    await appendTrack(timeline, track, await readEditList(file, track.id));
  } else {
    await appendTrack(timeline, track, []);
  }
  if (timeline.segments.length === 0) throw videoErrors.createError('no-video-track');
  return timeline;
}
