import type { Box, Size } from '../core/geometry.ts';
import { getBox } from '../detection/detections.ts';
import type { TrackingResult } from './tracking-result.ts';

/** A region of the screen that the user has marked as a controller's overlay, in fractions of the frame's sides. */
export interface OverlayMask extends Box {
  id: string;
}

/** Whether the center of `box`, in the pixels of a frame of `size`, is inside one of `masks`. */
export function isBoxMasked(masks: readonly OverlayMask[], box: Box, { width, height }: Size): boolean {
  return masks.some(
    ({ cx, cy, w, h }) => Math.abs(box.cx / width - cx) <= w / 2 && Math.abs(box.cy / height - cy) <= h / 2,
  );
}

/** Returns the indices of the tracks that stay inside `masks`. An object that passes under one keeps its track. */
export function findMaskedTracks({ tracks, size }: TrackingResult, masks: readonly OverlayMask[]): number[] {
  if (masks.length === 0) return [];
  const isTrackMasked = (trackIndex: number): boolean => {
    let unmaskedCount = 0;
    // A single point outside may be the jitter of a box on the mask's edge.
    for (let point = tracks.pointOffsets[trackIndex]!; point < tracks.pointOffsets[trackIndex + 1]!; point++)
      if (!isBoxMasked(masks, getBox(tracks, point), size) && ++unmaskedCount > 1) return false;
    return true;
  };
  return tracks.classes.keys().filter(isTrackMasked).toArray();
}
