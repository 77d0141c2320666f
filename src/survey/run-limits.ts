import { IMAGE_DEFECT_DESCRIPTIONS } from '../detection/image-defects.ts';
import type { DetectionRun, Photo, Video } from './survey.ts';

/** Returns what a finished run could not have found, as a phrase for the user, such as "too dark to search". */
export function describeRunLimit({ imageDefect, unresolvedLabels }: DetectionRun): string | undefined {
  if (imageDefect) return IMAGE_DEFECT_DESCRIPTIONS[imageDefect];
  return unresolvedLabels && `too coarse to search for: ${unresolvedLabels.join(', ')}`;
}

/** Returns the labels that every run of `photos` was too coarse for, so that a count of 0 says nothing. */
export function findCommonUnresolvedLabels(photos: readonly Photo[]): string[] {
  const labels = photos.find(({ run }) => run)?.run!.unresolvedLabels ?? [];
  return labels.filter((label) => photos.every(({ run }) => !run || run.unresolvedLabels?.includes(label)));
}

/** Returns why not all of a video's people can be among the finds, as a phrase for the user. */
export function describeVideoLimit({ finds }: Video): string | undefined {
  if (!finds) return 'not searched';
  return { complete: undefined, partial: 'searched only in part', excluded: 'its people were not added to Review' }[
    finds.status
  ];
}
