import { deferCleanup } from '../core/disposable.ts';
import type { ModelSource, Precision } from '../detection/manifest.ts';
import { DEFAULT_DETECTION_SETTINGS } from '../detection/settings.ts';
import { WorkerDetector } from './browser/worker-detector.ts';
import type { Detector } from './detector.ts';
import { modelErrors } from './model-errors.ts';

/** Two input shapes, to detect a graph that was exported with a fixed shape. */
const TRIAL_SIZES = [
  [256, 160],
  [96, 224],
] as const;

/** A probability that is decoded as a logit scores at least 0.5 at every anchor. */
const PROBABILITY_CHECK = { minScore: 0.49, maxDetectionCount: 20 };

async function runOnBlankImages(detector: Detector): Promise<void> {
  for (const [width, height] of TRIAL_SIZES) {
    const gray = new Uint8ClampedArray(width * height * 4).map((_, index) => (index % 4 === 3 ? 255 : 128));
    const frame = await createImageBitmap(new ImageData(gray, width, height));
    const settings = {
      ...DEFAULT_DETECTION_SETTINGS,
      minScore: PROBABILITY_CHECK.minScore,
      longSide: Math.max(width, height),
    };
    const { scores } = await detector.detectFrame(frame, settings).finally(() => frame.close());
    if (detector.manifest.format === 1 && scores.length > PROBABILITY_CHECK.maxDetectionCount) {
      const { logits } = detector.manifest.outputs;
      throw modelErrors.createError('outputs-not-logits', { count: scores.length, outputName: logits });
    }
  }
}

/** Runs each of a model's files on WASM, the fallback backend. Rejects if one does not match the manifest. */
export async function validateModel(model: ModelSource): Promise<void> {
  for (const precision of Object.keys(model.files) as Precision[]) {
    const detector = new WorkerDetector({ model, backend: 'wasm', precision, threadCount: 1 });
    using _ = deferCleanup(() => detector.dispose());
    try {
      await runOnBlankImages(detector);
    } catch (cause) {
      throw modelErrors.createError('validation-failed', { path: model.manifest.files[precision]!.path, cause });
    }
  }
}
