import type { TrackingHost, TrackingOutcome, VideoService } from '../../workers/video-service.ts';
import { getLongSide, type Box } from '../core/geometry.ts';
import { proxy } from '../core/rpc.ts';
import { unpackDetections } from '../detection/detections.ts';
import { isConfident } from '../detection/resolution.ts';
import type { DetectionSettings } from '../detection/settings.ts';
import type { VideoAnnotations } from '../media/video/annotated-video.ts';
import { chooseInputLongSide, PROBE_LONG_SIDE } from '../tracking/input-size.ts';
import type { TrackingPlan, TrackingResult, VideoInfo } from '../tracking/tracking-result.ts';
import type { Detector } from './detector.ts';
import { getProbeTimes, withVideoWorker } from './video-worker.ts';
import type { WorkerClient } from './worker-client.ts';

export interface TrackingJob {
  file: Blob;
  videoInfo: VideoInfo;
  detector: Detector;
  settings: DetectionSettings;
  /** Applies to a new run. */
  searchesWholeFrames: boolean;
  /** A partial result to resume, or the plan of a new run. */
  startFrom: TrackingResult | Omit<TrackingPlan, 'longSide'>;
  signal: AbortSignal;
  onProgress(time: number, partialResult?: TrackingResult): void;
}

/** Rejects as soon as `signal` aborts, although the inference in progress cannot be interrupted. */
function detectFrame(
  frame: ImageBitmap,
  longSide: number,
  { detector, settings, signal }: TrackingJob,
): ReturnType<TrackingHost['detectFrame']> {
  return new Promise((resolve, reject) => {
    const rejectAsAborted = (): void => reject(new Error('The tracking run was aborted.'));
    if (signal.aborted) return (frame.close(), rejectAsAborted());
    signal.addEventListener('abort', rejectAsAborted);
    void detector
      .detectFrame(frame, { ...settings, longSide })
      .then(resolve, reject)
      .finally(() => {
        signal.removeEventListener('abort', rejectAsAborted);
        frame.close();
      });
  });
}

async function probeInputLongSide(
  client: WorkerClient<VideoService>,
  job: TrackingJob,
  { detectionRange }: Pick<TrackingPlan, 'detectionRange'>,
): Promise<number> {
  const { videoInfo, detector, settings, signal } = job;
  const [maxLongSide, minLongSide] = [[], [{ cx: 0, cy: 0, w: Infinity, h: Infinity }]].map((objects) =>
    chooseInputLongSide(videoInfo.size, objects, settings.detail),
  );
  if (maxLongSide === minLongSide) return maxLongSide!;
  const objects: Box[] = [];
  for (const time of getProbeTimes(detectionRange)) {
    // The tracking run reports decode errors.
    const frame = await client
      .callService((service) => service.readFrame(time, PROBE_LONG_SIDE), signal)
      .catch(() => undefined);
    if (!frame) continue;
    const scale = videoInfo.size.width / frame.width;
    const detections = unpackDetections(await detectFrame(frame, getLongSide(frame), job), scale);
    objects.push(...detections.filter((detection) => isConfident(detection, detector.manifest)));
  }
  return chooseInputLongSide(videoInfo.size, objects, settings.detail);
}

/** Detects and tracks the objects in a video. After an abort or an error, resolves to a partial result. */
export function trackVideo(job: TrackingJob): Promise<TrackingOutcome> {
  const { file, startFrom, signal, detector, onProgress } = job;
  return withVideoWorker(file, async (client) => {
    const { id, name, groups, classes } = detector.manifest;
    const start =
      'frameTimes' in startFrom
        ? startFrom
        : {
            model: { id, name, groups, classes },
            plan: {
              ...startFrom,
              longSide: await probeInputLongSide(client, job, startFrom),
              searchesWholeFrames: job.searchesWholeFrames,
            },
          };
    const host: TrackingHost = {
      detectFrame: (image, longSide) => detectFrame(image, longSide, job),
      reportProgress: async (time, partialResult) => {
        if (signal.aborted) throw new Error('The tracking run was aborted.');
        onProgress(time, partialResult);
      },
    };
    return client.callService((service) => service.trackVideo(start, proxy(host)));
  });
}

export function renderAnnotatedVideo(
  file: Blob,
  job: VideoAnnotations,
  { signal, onProgress }: { signal?: AbortSignal; onProgress?: (progress: number) => void },
): Promise<Blob> {
  const reportProgress = proxy((progress: number) => void onProgress?.(progress));
  return withVideoWorker(file, (client) =>
    client.callService((service) => service.renderAnnotatedVideo(job, reportProgress), signal),
  );
}
