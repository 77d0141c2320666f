import { computeDistance, getBoxCenter, type Point } from '../core/geometry.ts';
import { getBox } from '../detection/detections.ts';
import { projectPoint } from '../registration/homography.ts';
import { getFramePose, type TrackingResult } from './tracking-result.ts';

const MAX_POINT_COUNT = 32;
/** An object whose displacement stays below this many of its lengths is stationary. */
const MIN_DISPLACEMENT_LENGTHS = 1.5;

/** Returns a subsampled path in ground coordinates, or an empty one for a stationary track. */
export function computeGroundTrajectory(trackingResult: TrackingResult, trackIndex: number): Point[] {
  const { tracks } = trackingResult;
  const [first, last] = [tracks.pointOffsets[trackIndex]!, tracks.pointOffsets[trackIndex + 1]! - 1];
  const length = Math.min(MAX_POINT_COUNT, last - first + 1);
  const path = Array.from({ length }, (_, step) => {
    const point = first + Math.round(((last - first) * step) / (length - 1));
    return projectPoint(getFramePose(trackingResult, tracks.frameIndices[point]!), getBoxCenter(getBox(tracks, point)));
  });
  const { w, h } = getBox(tracks, first);
  return path.some((point) => computeDistance(point, path[0]!) > MIN_DISPLACEMENT_LENGTHS * Math.max(w, h)) ? path : [];
}
