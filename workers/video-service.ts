import { toErrorRecord, type ErrorRecord } from '../src/core/errors.ts';
import { getLongSide, scaleSize } from '../src/core/geometry.ts';
import { transfer } from '../src/core/rpc.ts';
import { unpackDetections, type Detections } from '../src/detection/detections.ts';
import { createCanvasContext, toImageData } from '../src/media/image/canvas.ts';
import { encodeAnnotatedVideo, type VideoAnnotations } from '../src/media/video/annotated-video.ts';
import { VideoFile, type DecodedFrame } from '../src/media/video/video-file.ts';
import {
  extractFrameFeatures,
  FEATURE_PYRAMID_SIDES,
  findHomography,
  type FrameFeatures,
} from '../src/registration/frame-matching.ts';
import type { Homography } from '../src/registration/homography.ts';
import type { DetectFunction } from '../src/tracking/change-search.ts';
import { limitLongSide } from '../src/tracking/input-size.ts';
import { PAGE_SIZE } from '../src/tracking/search-pages.ts';
import type { TrackingPlan, TrackingResult } from '../src/tracking/tracking-result.ts';
import { createFrameImages, isResumable, VideoTracker, type FrameImages } from '../src/tracking/video-tracker.ts';

/** Main-thread callbacks of a run. A rejection ends the run. */
export interface TrackingHost {
  /** `image` is a frame or a page of its changed parts, and is searched with its long side scaled to `longSide`. */
  detectFrame(image: ImageBitmap, longSide: number): Promise<Detections>;
  /** `partialResult` is throttled by `SNAPSHOT_LIMITS`. */
  reportProgress(time: number, partialResult?: TrackingResult): Promise<void>;
}

export interface TrackingOutcome {
  /** Undefined if no frame was processed. */
  trackingResult?: TrackingResult;
  error?: ErrorRecord;
}

/** The maximum fraction of run time spent on partial results, and the minimum interval between them. */
const SNAPSHOT_LIMITS = { timeFraction: 0.01, intervalMilliseconds: 1000 };

/** Decodes and tracks video in its own worker, in parallel with the detector. */
export class VideoService {
  #video!: VideoFile;

  async openVideo(file: Blob): Promise<void> {
    this.#video = await VideoFile.open(file);
  }

  async readFrame(time: number, longSide: number): Promise<ImageBitmap> {
    const context = createCanvasContext(limitLongSide(this.#video.info.size, longSide));
    await this.#video.withFrame(time, (decodedFrame) => decodedFrame.drawFrame(context));
    const frame = context.canvas.transferToImageBitmap();
    return transfer(frame, [frame]);
  }

  extractFeatures(time: number): Promise<FrameFeatures> {
    const { size } = this.#video.info;
    return this.#video.withFrame(time, (decodedFrame) => {
      const frames = FEATURE_PYRAMID_SIDES.map((longSide) => {
        const context = createCanvasContext(scaleSize(size, longSide / getLongSide(size)));
        decodedFrame.drawFrame(context);
        return context.getImageData(0, 0, context.canvas.width, context.canvas.height);
      });
      return extractFrameFeatures(frames, size);
    });
  }

  /** Returns the homography from each of `referenceFeatures` to the frame at `time`. */
  async findHomographies(referenceFeatures: FrameFeatures[], time: number): Promise<(Homography | undefined)[]> {
    const frameFeatures = await this.extractFeatures(time);
    return referenceFeatures.map((reference) => findHomography(reference, frameFeatures));
  }

  renderAnnotatedVideo(annotations: VideoAnnotations, onProgress: (progress: number) => void): Promise<Blob> {
    return encodeAnnotatedVideo(this.#video, annotations, onProgress);
  }

  /** `startFrom` is the configuration of a new run, or a partial result. One without a valid checkpoint restarts. */
  async trackVideo(
    startFrom: TrackingResult | { model: TrackingResult['model']; plan: TrackingPlan },
    host: TrackingHost,
  ): Promise<TrackingOutcome> {
    const { size } = this.#video.info;
    const { plan } = startFrom;
    const context = createCanvasContext(limitLongSide(size, plan.longSide));
    const readImages = (decodedFrame: DecodedFrame): FrameImages => {
      decodedFrame.drawFrame(context);
      return createFrameImages(context.getImageData(0, 0, context.canvas.width, context.canvas.height));
    };
    const resumedResult = 'frameTimes' in startFrom && isResumable(startFrom) ? startFrom : undefined;
    const videoTracker = resumedResult
      ? await VideoTracker.resume(resumedResult, (time) => this.#video.withFrame(time, readImages))
      : new VideoTracker({ ...startFrom, size });
    const resumeTime = resumedResult?.frameTimes.at(-1);
    const range = { ...plan.registrationRange, start: resumeTime ?? plan.registrationRange.start };

    const pageContext = createCanvasContext(PAGE_SIZE);
    // This posts synchronously, so that the model does not wait while the next frame is converted.
    const detect: DetectFunction = async (pixels) => {
      const isPage = pixels.width === PAGE_SIZE.width && pixels.height === PAGE_SIZE.height;
      const target = isPage ? pageContext : context;
      target.putImageData(toImageData(pixels), 0, 0);
      const image = target.canvas.transferToImageBitmap();
      const longSide = Math.round((getLongSide(pixels) * plan.longSide) / getLongSide(context.canvas));
      return unpackDetections(await host.detectFrame(transfer(image, [image]), longSide), 1);
    };
    let nextSnapshotTime = 0;
    let pendingReport = Promise.resolve();
    const trackFrame = async ({ time, duration, followsCut }: DecodedFrame, images: FrameImages): Promise<void> => {
      const isSearched = time + duration > plan.detectionRange.start && time < plan.detectionRange.end;
      await videoTracker.addFrame({ ...images, time, followsCut }, isSearched ? detect : undefined);
      const start = performance.now();
      const partialResult = start >= nextSnapshotTime ? videoTracker.getResult(false) : undefined;
      const { intervalMilliseconds, timeFraction } = SNAPSHOT_LIMITS;
      if (partialResult)
        nextSnapshotTime = start + Math.max(intervalMilliseconds, (performance.now() - start) / timeFraction);
      await pendingReport;
      pendingReport = host.reportProgress(time, partialResult);
      pendingReport.catch(() => undefined);
    };

    // The next frame is decoded and converted while the model searches this one. A rejection is handled where awaited.
    let pendingFrame = Promise.resolve();
    try {
      for await (const decodedFrame of this.#video.readFrames(range, plan.frameRate)) {
        if (resumeTime !== undefined && decodedFrame.time <= resumeTime) continue;
        const images = readImages(decodedFrame);
        await pendingFrame;
        pendingFrame = trackFrame(decodedFrame, images);
        pendingFrame.catch(() => undefined);
      }
      await pendingFrame;
      await pendingReport.catch(() => undefined);
      return { trackingResult: videoTracker.getResult(true) };
    } catch (error) {
      // After a decode error, the pending frame is still valid.
      await pendingFrame.catch(() => undefined);
      await pendingReport.catch(() => undefined);
      return { trackingResult: videoTracker.getResult(false), error: toErrorRecord(error) };
    }
  }
}
