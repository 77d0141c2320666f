import type { Homography } from '../registration/homography.ts';
import type { TrackingResult } from '../tracking/tracking-result.ts';

/** A position of an object's center. */
export interface PathPoint {
  x: number;
  y: number;
  /** The longer side of its box, in the unit of `x` and `y`. */
  length: number;
  time: number;
}

function computeDeterminant(matrix: ArrayLike<number>, offset: number): number {
  return (
    matrix[offset]! * (matrix[offset + 4]! * matrix[offset + 8]! - matrix[offset + 5]! * matrix[offset + 7]!) -
    matrix[offset + 1]! * (matrix[offset + 3]! * matrix[offset + 8]! - matrix[offset + 5]! * matrix[offset + 6]!) +
    matrix[offset + 2]! * (matrix[offset + 3]! * matrix[offset + 7]! - matrix[offset + 4]! * matrix[offset + 6]!)
  );
}

/**
 * One object's path with the camera motion removed, as columns. A count reuses one buffer for all tracks, so that its
 * memory depends on the longest track and not on the video's duration.
 */
export class PathBuffer {
  pointCount = 0;
  xs = new Float64Array(256);
  ys = new Float64Array(256);
  lengths = new Float64Array(256);
  times = new Float64Array(256);

  clear(): this {
    this.pointCount = 0;
    return this;
  }

  /**
   * Appends a track's points, projected by `groundToTarget` and with `timeOffset` added to their times. Skips points
   * behind the target camera, and points that follow the previous one by at most `minIntervalSeconds`. That interval
   * does not apply to the track's last point. With `endSeconds`, appends only the points that are needed to interpolate
   * within that time of the track's two ends.
   */
  appendTrack(
    { frameTimes, poses, tracks: { pointOffsets, frameIndices, boxes } }: TrackingResult,
    trackIndex: number,
    groundToTarget: Homography,
    timeOffset = 0,
    minIntervalSeconds = 0,
    endSeconds = Infinity,
  ): this {
    const start = pointOffsets[trackIndex]!;
    const end = pointOffsets[trackIndex + 1]!;
    this.#reserveCapacity(this.pointCount + end - start);
    const { xs, ys, lengths, times } = this;
    const { 0: a, 1: b, 2: c, 3: d, 4: e, 5: f, 6: g, 7: h, 8: i } = groundToTarget;
    const determinant = computeDeterminant(groundToTarget, 0);
    const getTime = (point: number): number => frameTimes[frameIndices[point]!]!;
    let gapStart = endSeconds < Infinity ? start + 1 : end;
    let gapEnd = end - 1;
    while (gapStart < gapEnd && getTime(gapStart - 1) < getTime(start) + endSeconds) gapStart++;
    while (gapStart < gapEnd && getTime(gapEnd) > getTime(end - 1) - endSeconds) gapEnd--;
    let count = this.pointCount;
    for (let point = start; point < end; point++) {
      if (point === gapStart) point = gapEnd;
      const time = frameTimes[frameIndices[point]!]! + timeOffset;
      if (count > 0 && time <= times[count - 1]! + (point < end - 1 ? minIntervalSeconds : 0)) continue;
      const pose = 9 * frameIndices[point]!;
      const cx = boxes[4 * point]!;
      const cy = boxes[4 * point + 1]!;
      const u = poses[pose]! * cx + poses[pose + 1]! * cy + poses[pose + 2]!;
      const v = poses[pose + 3]! * cx + poses[pose + 4]! * cy + poses[pose + 5]!;
      const w = poses[pose + 6]! * cx + poses[pose + 7]! * cy + poses[pose + 8]!;
      const inverseDepth = 1 / (g * u + h * v + i * w);
      if (!(inverseDepth > 0)) continue;
      // The Jacobian determinant of a homography is det(H) / depth³.
      const areaScale = determinant * computeDeterminant(poses, pose) * inverseDepth * inverseDepth * inverseDepth;
      xs[count] = (a * u + b * v + c * w) * inverseDepth;
      ys[count] = (d * u + e * v + f * w) * inverseDepth;
      lengths[count] = Math.max(boxes[4 * point + 2]!, boxes[4 * point + 3]!) * Math.sqrt(Math.abs(areaScale));
      times[count++] = time;
    }
    this.pointCount = count;
    return this;
  }

  /** A negative `index` counts from the end. */
  getPoint(index: number): PathPoint {
    const offset = index < 0 ? this.pointCount + index : index;
    return { x: this.xs[offset]!, y: this.ys[offset]!, length: this.lengths[offset]!, time: this.times[offset]! };
  }

  /** Returns the position at `time`, which is clamped to the path's time range. Needs at least two points. */
  interpolatePoint(time: number): PathPoint {
    const { xs, ys, lengths, times } = this;
    let low = 0;
    let high = this.pointCount - 2;
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (times[middle]! <= time) low = middle;
      else high = middle - 1;
    }
    const duration = times[low + 1]! - times[low]!;
    const fraction = Math.min(1, Math.max(0, (time - times[low]!) / duration));
    return {
      x: xs[low]! + fraction * (xs[low + 1]! - xs[low]!),
      y: ys[low]! + fraction * (ys[low + 1]! - ys[low]!),
      length: lengths[low]!,
      time: times[low]! + fraction * duration,
    };
  }

  #reserveCapacity(capacity: number): void {
    if (capacity <= this.xs.length) return;
    for (const column of ['xs', 'ys', 'lengths', 'times'] as const) {
      const grown = new Float64Array(2 * capacity);
      grown.set(this[column]);
      this[column] = grown;
    }
  }
}
