import { clamp } from '../core/geometry.ts';
import { createAnchorGrid } from './anchors.ts';
import type { Candidate } from './detections.ts';
import { backendErrors } from './errors.ts';
import type { AnchorManifest, Manifest } from './manifest.ts';
import type { AnchorOutput, NetworkOutput, UltralyticsOutput } from './network.ts';
import { decodeUltralyticsCandidates } from './ultralytics.ts';

/** Returns the candidates that score above `minScore`, in input pixels. */
export function decodeCandidates(output: NetworkOutput, manifest: Manifest, minScore: number): Candidate[] {
  return manifest.format === 'ultralytics'
    ? decodeUltralyticsCandidates(output as UltralyticsOutput, manifest, minScore)
    : decodeAnchorCandidates(output as AnchorOutput, manifest, minScore);
}

/** An anchor gives a candidate for each of its classes. */
function decodeAnchorCandidates(
  { logits, deltas, paddedSize }: AnchorOutput,
  manifest: AnchorManifest,
  minScore: number,
): Candidate[] {
  const anchors = createAnchorGrid(manifest.anchors, paddedSize);
  const { centerScale, sizeScale, maxLogSize } = manifest.deltas;
  const classCount = manifest.classes.length;
  const minLogit = Math.log(minScore / (1 - minScore));
  const candidates: Candidate[] = [];
  for (let index = 0; index < logits.length; index++) {
    const logit = logits[index]!;
    if (logit <= minLogit) continue;
    const anchorIndex = Math.floor(index / classCount);
    const anchor = anchors.getAnchor(anchorIndex);
    const candidate = {
      cx: anchor.cx + deltas[anchorIndex * 4]! * centerScale * anchor.w,
      cy: anchor.cy + deltas[anchorIndex * 4 + 1]! * centerScale * anchor.h,
      w: anchor.w * Math.exp(clamp(deltas[anchorIndex * 4 + 2]! * sizeScale, -maxLogSize, maxLogSize)),
      h: anchor.h * Math.exp(clamp(deltas[anchorIndex * 4 + 3]! * sizeScale, -maxLogSize, maxLogSize)),
      score: 1 / (1 + Math.exp(-logit)),
      classIndex: index - anchorIndex * classCount,
    };
    // A float16 overflow must be reported, and not look like an image with no objects.
    if (!Number.isFinite(candidate.score + candidate.cx + candidate.cy + candidate.w + candidate.h)) {
      throw backendErrors.createError('non-finite-output');
    }
    candidates.push(candidate);
  }
  return candidates;
}
