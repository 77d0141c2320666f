import type { ImageDetectionResult } from '../pipeline/photo-pipeline.ts';
import type { Manifest } from '../detection/manifest.ts';
import type { DetectionSettings } from '../detection/settings.ts';
import type { Backend } from '../inference/backend.ts';
import type { DetectImageOptions, Detector, PhotoDetector } from './detector.ts';

/**
 * Two detectors with half of the threads each, for throughput at the cost of latency. Only inference is multithreaded,
 * so a single detector's other threads idle while it decodes a file or encodes crops.
 */
export class DetectorPair implements PhotoDetector {
  readonly manifest: Manifest;
  readonly #members: { detector: Detector; pendingCount: number }[];

  constructor(createDetector: () => Detector) {
    this.#members = Array.from({ length: 2 }, () => ({ detector: createDetector(), pendingCount: 0 }));
    this.manifest = this.#members[0]!.detector.manifest;
  }

  async waitUntilReady(): Promise<Backend> {
    return (await Promise.all(this.#members.map(({ detector }) => detector.waitUntilReady())))[0]!;
  }

  detectImage(file: Blob, settings: DetectionSettings, options?: DetectImageOptions): Promise<ImageDetectionResult> {
    const member = this.#members.reduce((first, second) => (second.pendingCount < first.pendingCount ? second : first));
    member.pendingCount++;
    return member.detector.detectImage(file, settings, options).finally(() => member.pendingCount--);
  }

  disposeWhenIdle(): void {
    for (const { detector } of this.#members) detector.disposeWhenIdle();
  }

  dispose(): void {
    for (const { detector } of this.#members) detector.dispose();
  }
}
