import { describeRunLimit } from '../survey/run-limits.ts';
import type { Photo, ReviewStatus, Survey } from '../survey/survey.ts';
import { buildReviewQueue, SCORE_RANKING } from './review-queue.ts';
import { countByReviewStatus, getSurveyObjects, type SurveyObject } from './survey-objects.ts';
import { collectLabelMap, getDefaultThresholds } from './survey-results.ts';

/** An object, with the photo of its representative observation. */
export interface ReportEntry {
  photo: Photo;
  object: SurveyObject;
}

export interface ReportContents {
  /** Without the frames of videos. */
  photoCount: number;
  /** Includes those whose run could not have found every class. */
  unprocessedPhotos: Photo[];
  /** Both lists include objects of hidden classes. */
  confirmedEntries: ReportEntry[];
  maybeEntries: ReportEntry[];
  reviewCounts: Record<ReviewStatus, number>;
  runDescriptions: string[];
  /** A group has several if the filter sets none and the photos' models have different defaults. */
  groupThresholds: { label: string; thresholds: number[] }[];
  hiddenLabels: string[];
}

export function buildReport({ filter }: Survey, photos: readonly Photo[]): ReportContents {
  const photosById = new Map(photos.map((photo) => [photo.id, photo]));
  // The filter object is a cache key, so it is reused where possible.
  const reportFilter = filter.hiddenLabels.length > 0 ? { ...filter, hiddenLabels: [] } : filter;
  const { confirmed, maybe } = buildReviewQueue(getSurveyObjects(photos, reportFilter), SCORE_RANKING);
  const createEntry = (object: SurveyObject): ReportEntry => ({
    photo: photosById.get(object.observation.photoId)!,
    object,
  });
  return {
    photoCount: photos.filter(({ frame }) => !frame).length,
    unprocessedPhotos: photos.filter(({ run }) => !run || describeRunLimit(run)),
    confirmedEntries: confirmed.map(createEntry),
    maybeEntries: maybe.map(createEntry),
    reviewCounts: countByReviewStatus(photos, reportFilter),
    runDescriptions: [
      ...new Set(photos.flatMap(({ run }) => (run ? [`${run.model.name}, ${run.settings.detail}`] : []))),
    ],
    groupThresholds: collectLabelMap(photos).groups.map((group) => ({
      label: group.label,
      thresholds:
        group.name in filter.confidenceThresholds
          ? [filter.confidenceThresholds[group.name]!]
          : getDefaultThresholds(photos, group),
    })),
    hiddenLabels: filter.hiddenLabels,
  };
}
