import { VideoSampleSink, type Input, type InputVideoTrack, type VideoSample } from 'mediabunny';
import { SpeckError } from '../../core/errors.ts';
import { getLongSide } from '../../core/geometry.ts';
import type { TimeRange, VideoInfo } from '../../tracking/tracking-result.ts';
import type { CanvasContext } from '../image/canvas.ts';
import { drawDownscaled } from '../image/downscale.ts';
import { videoErrors } from './errors.ts';
import { END_TOLERANCE_SECONDS, readTimeline, TIMESTAMP_EPSILON, type Segment } from './timeline.ts';

/** Valid only until the next frame is requested. */
export interface DecodedFrame {
  /** In seconds from the first frame. */
  time: number;
  duration: number;
  /** Whether an edit removed footage since the previous frame that was yielded. */
  followsCut: boolean;
  /** Draws the frame upright, filling the canvas. */
  drawFrame(context: CanvasContext): void;
}

async function assertDecodable(track: InputVideoTrack): Promise<void> {
  if (await track.canDecode()) return;
  if (!('VideoDecoder' in globalThis)) throw videoErrors.createError('no-webcodecs');
  const codec = (await track.getCodec()) ?? String((await track.getInternalCodecId()) ?? 'an unknown codec');
  throw codec === 'avc'
    ? videoErrors.createError('unsupported-h264-profile')
    : videoErrors.createError('unsupported-codec', { codec });
}

function drawSample(sample: VideoSample, context: CanvasContext): void {
  const scale = getLongSide(context.canvas) / Math.max(sample.displayWidth, sample.displayHeight);
  drawDownscaled(context, context.canvas, scale, (target) => {
    // Bilinear scaling alone would skip pixels of a 4K frame, and tiny objects with them.
    target.imageSmoothingQuality = 'medium';
    sample.drawWithFit(target, { fit: 'fill' });
  });
}

/** Decodes `segment` from the frame that is shown at `start`. Throws if it cannot be decoded to its end. */
async function* decodeSegment(segment: Segment, start: number): AsyncGenerator<Omit<DecodedFrame, 'followsCut'>> {
  const { track, sourceStart, sourceEnd, playbackRate } = segment;
  let decodedUntil = Math.max(start, segment.start);
  const firstTimestamp = sourceStart + (decodedUntil - segment.start) * playbackRate + TIMESTAMP_EPSILON;
  const samples = new VideoSampleSink(track).samples(firstTimestamp);
  try {
    for (;;) {
      const { value: sample } = await samples.next().catch((cause: unknown) => {
        throw videoErrors.createError('decode-failed', { seconds: decodedUntil, cause });
      });
      if (!sample) break;
      try {
        if (sample.timestamp >= sourceEnd - TIMESTAMP_EPSILON) return;
        const time = segment.start + Math.max(0, sample.timestamp - sourceStart) / playbackRate;
        const duration = sample.duration / playbackRate;
        decodedUntil = time + duration;
        yield { time, duration, drawFrame: (context) => drawSample(sample, context) };
      } finally {
        sample.close();
      }
    }
  } finally {
    await samples.return();
  }
  if (decodedUntil < segment.end - END_TOLERANCE_SECONDS)
    throw videoErrors.createError('truncated', { seconds: decodedUntil });
}

/** A video file as a player shows it, read incrementally and decoded by WebCodecs. */
export class VideoFile {
  readonly info: VideoInfo;
  readonly #segments: Segment[];
  readonly #inputs: Input[];

  private constructor(info: VideoInfo, segments: Segment[], inputs: Input[]) {
    this.info = info;
    this.#segments = segments;
    this.#inputs = inputs;
  }

  /** Rejects with one of `videoErrors`. */
  static async open(file: Blob): Promise<VideoFile> {
    if (file.size === 0) throw videoErrors.createError('empty-file');
    const inputs: Input[] = [];
    try {
      const { segments, frameRate, declaredDuration, isTruncated } = await readTimeline(file, inputs);
      const { track } = segments[0]!;
      await assertDecodable(track);
      const size = { width: await track.getDisplayWidth(), height: await track.getDisplayHeight() };
      const duration = Math.max(segments.at(-1)!.end, 1 / frameRate);
      return new VideoFile({ size, duration, frameRate, declaredDuration, isTruncated }, segments, inputs);
    } catch (cause) {
      for (const input of inputs) input.dispose();
      throw cause instanceof SpeckError ? cause : videoErrors.createError('damaged', { cause });
    }
  }

  /**
   * Yields `samplingRate` frames a second, from the one shown at `start` to the last before `end`. If the file is
   * corrupt or truncated, throws after yielding the frames before that point.
   */
  async *readFrames({ start, end }: TimeRange, samplingRate = Infinity): AsyncGenerator<DecodedFrame> {
    const { frameRate, duration } = this.info;
    const getSampleIndex = (time: number): number => Math.floor((time + 0.5 / frameRate) * samplingRate);
    const finalFrameTime = Math.min(end, duration) - 1.5 / frameRate;
    const firstIndex = this.#segments.findLastIndex((segment) => segment.start <= start + TIMESTAMP_EPSILON);
    let previousTime = -Infinity;
    let followsCut = false;
    for (const segment of this.#segments.slice(Math.max(0, firstIndex))) {
      followsCut ||= segment.followsCut && previousTime > -Infinity;
      for await (const frame of decodeSegment(segment, start)) {
        const { time } = frame;
        if (time >= end - TIMESTAMP_EPSILON && previousTime > -Infinity) return;
        const isSampled =
          samplingRate >= frameRate || getSampleIndex(time) > getSampleIndex(previousTime) || time >= finalFrameTime;
        if (!isSampled || time <= previousTime) continue;
        yield { ...frame, followsCut };
        [previousTime, followsCut] = [time, false];
      }
    }
    if (previousTime === -Infinity) throw videoErrors.createError('truncated', { seconds: start });
  }

  /** Calls `callback` with the frame that is shown at `time`. */
  async withFrame<T>(time: number, callback: (frame: DecodedFrame) => T): Promise<T> {
    const frames = this.readFrames({ start: time, end: Infinity });
    try {
      return callback((await frames.next()).value as DecodedFrame);
    } finally {
      await frames.return(undefined);
    }
  }

  close(): void {
    for (const input of this.#inputs) input.dispose();
  }
}
