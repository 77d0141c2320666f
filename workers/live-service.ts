import type { Size } from '../src/core/geometry.ts';
import { unpackDetections, type Detections } from '../src/detection/detections.ts';
import type { Manifest } from '../src/detection/manifest.ts';
import { FeedMonitor, type FeedStatus } from '../src/media/camera/feed-monitor.ts';
import { createCanvasContext } from '../src/media/image/canvas.ts';
import { drawDownscaled } from '../src/media/image/downscale.ts';
import { convertToGrayscale } from '../src/registration/grayscale.ts';
import { limitLongSide } from '../src/tracking/input-size.ts';
import { LiveTracker, type LiveObjects } from '../src/tracking/live-tracker.ts';
import type { RegisteredFrame } from '../src/tracking/overlay-detector.ts';
import type { OverlayMask } from '../src/tracking/overlay-masks.ts';

/** The state that depends on the source's frame size. */
interface Pipeline extends Size {
  context: OffscreenCanvasRenderingContext2D;
  tracker: LiveTracker;
  monitor: FeedMonitor;
}

/** Frames are analyzed at this long side, at which a controller's text is still resolved. */
const ANALYSIS_LONG_SIDE = 640;

function createPipeline({ width, height }: Size): Pipeline {
  const context = createCanvasContext(limitLongSide({ width, height }, ANALYSIS_LONG_SIDE));
  context.imageSmoothingQuality = 'medium';
  return { width, height, context, tracker: new LiveTracker({ width, height }), monitor: new FeedMonitor() };
}

/** Monitors and tracks a live source in its own worker, in parallel with the detector. */
export class LiveService {
  #pipeline?: Pipeline;
  #pendingDetection?: { tracker: LiveTracker; frame: RegisteredFrame };

  /** `isDetected` marks the frame to which the next `updateTracks` call refers. */
  addFrame(time: number, bitmap: ImageBitmap, isDetected: boolean): FeedStatus {
    if (this.#pipeline?.width !== bitmap.width || this.#pipeline.height !== bitmap.height)
      this.#pipeline = createPipeline(bitmap);
    const { context, tracker, monitor } = this.#pipeline;
    const { width, height } = context.canvas;
    drawDownscaled(context, { width, height }, width / bitmap.width, (target, size) =>
      target.drawImage(bitmap, 0, 0, size.width, size.height),
    );
    bitmap.close();
    const image = convertToGrayscale(context.getImageData(0, 0, width, height));
    const frame = tracker.registerFrame(time, image);
    if (isDetected) this.#pendingDetection = { tracker, frame };
    return monitor.addFrame(time, image);
  }

  updateTracks(model: Manifest, detections: Detections, masks?: OverlayMask[]): LiveObjects {
    const { tracker, frame } = this.#pendingDetection!;
    return tracker.updateTracks(frame, model, unpackDetections(detections, 1), masks);
  }
}
