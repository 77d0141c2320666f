import {
  CanvasSource,
  getFirstEncodableVideoCodec,
  Mp4OutputFormat,
  Output,
  Quality,
  StreamTarget,
  type StreamTargetChunk,
} from 'mediabunny';
import { clamp, getLongSide, scaleSize } from '../../core/geometry.ts';
import type { TrafficCounts } from '../../counting/counts.ts';
import { getProcessedRange } from '../../tracking/tracking-result.ts';
import { drawBoxAnnotations } from '../image/annotations.ts';
import { drawZones, getTrackAnnotations } from './annotations.ts';
import { videoErrors } from './errors.ts';
import type { VideoFile } from './video-file.ts';

export interface VideoAnnotations {
  trafficCounts: TrafficCounts;
  /** By label. */
  colors: Map<string, string>;
}

/** The output's long side: large enough for legible labels, and small enough for any encoder and player. */
const LONG_SIDE_RANGE = { min: 1280, max: 1920 };

/** Encodes the processed range as an MP4, with boxes, zones and cumulative counts on every frame. */
export async function encodeAnnotatedVideo(
  video: VideoFile,
  { trafficCounts, colors }: VideoAnnotations,
  onProgress: (progress: number) => void,
): Promise<Blob> {
  const { size: sourceSize, frameRate } = video.info;
  // H.264 needs even sides.
  const size = scaleSize(
    scaleSize(
      sourceSize,
      clamp(getLongSide(sourceSize), LONG_SIDE_RANGE.min, LONG_SIDE_RANGE.max) / getLongSide(sourceSize) / 2,
    ),
    2,
  );
  const quality = new Quality('high');
  const codec = await getFirstEncodableVideoCodec(['avc', 'vp9', 'av1'], { ...size, quality, frameRate });
  if (!codec) throw videoErrors.createError('no-encoder');

  // Browsers page large blobs to disk, so memory does not limit the video's length.
  let file = new Blob();
  const writeChunk = ({ data, position }: StreamTargetChunk): void => {
    file = new Blob([file.slice(0, position), data, file.slice(position + data.length)], { type: 'video/mp4' });
  };
  const target = new StreamTarget(new WritableStream({ write: writeChunk }), { chunked: true });
  const output = new Output({ format: new Mp4OutputFormat({ fastStart: false }), target });
  const context = new OffscreenCanvas(size.width, size.height).getContext('2d', { alpha: false })!;
  const source = new CanvasSource(context.canvas, { codec, quality });
  output.addVideoTrack(source);
  await output.start();

  const range = getProcessedRange(trafficCounts.trackingResult);
  const view = { scale: size.width / sourceSize.width, x: 0, y: 0 };
  const zones = trafficCounts.zoneCounts.map(({ zone }) => zone);
  let firstFrameTime: number | undefined;
  for await (const frame of video.readFrames(range)) {
    const { time, duration } = frame;
    firstFrameTime ??= time;
    frame.drawFrame(context);
    const zoneCounts = trafficCounts.zoneCounts.map((count) => ({
      ...count,
      crossings: count.crossings.filter((crossing) => crossing.time <= time),
    }));
    drawBoxAnnotations(
      context,
      getTrackAnnotations(trafficCounts, time, (label) => colors.get(label)!),
      view,
      size,
    );
    drawZones(context, zones, { ...trafficCounts, zoneCounts }, time, view, size);
    await source.add(time - firstFrameTime, duration);
    onProgress((time - firstFrameTime) / (range.end - firstFrameTime));
  }
  await output.finalize();
  return file;
}
