import type { DetectionSettings } from '../detection/settings.ts';
import type { Sidecars } from '../geo/georeference.ts';
import { getRunLabels } from '../ranking/extra-searches.ts';
import { getStandaloneCropName, type CompletedRun } from '../storage/photos.ts';
import type { SurveyState } from '../storage/survey-store.ts';
import { attachLineage } from '../survey/lineage.ts';
import { getMapSettings } from '../survey/map-settings.ts';
import { matchReviews } from '../survey/match-reviews.ts';
import { isReviewDeleted } from '../survey/reviews.ts';
import { generateId, type DetectionRun } from '../survey/survey.ts';
import { computeHeightCorrection } from '../survey/terrain.ts';
import type { DetectImageOptions, PhotoDetector } from './detector.ts';
import type { Platform } from './platform.ts';

export interface DetectionConfig {
  detector: PhotoDetector;
  settings: DetectionSettings;
}

/** With terrain, it depends on where the photo was taken, so its tags are read before its run. */
async function getHeightCorrection({ survey, photos }: SurveyState, photoId: string, file: File): Promise<number> {
  const { corrections } = getMapSettings(survey);
  const photo = photos.find(({ id }) => id === photoId);
  if (!corrections.terrain || !photo) return corrections.height;
  const camera = await (await import('../media/metadata/read-camera.ts')).readCameraPose(file);
  return camera ? computeHeightCorrection(photo, camera, corrections) : corrections.height;
}

/** Runs detection on a photo of the open survey, and resolves to the records to save. */
export async function detectPhoto(
  { surveyStore, imageDecoder }: Pick<Platform, 'surveyStore' | 'imageDecoder'>,
  photoId: string,
  file: File,
  { detector, settings: surveySettings }: DetectionConfig,
  options: DetectImageOptions,
): Promise<CompletedRun> {
  const initialState = surveyStore.state.getState();
  const bands = initialState.photos.find((each) => each.id === photoId)?.bands;
  const { colorSearch, hotSpotSearch } = initialState.survey ?? {};
  const settings = {
    ...surveySettings,
    heightCorrection: await getHeightCorrection(initialState, photoId, file),
    ...(bands && { bands }),
    ...(colorSearch && { colorSearch }),
    ...(hotSpotSearch && { hotSpotSearch }),
  };
  const getSidecars = (): Sidecars | undefined =>
    surveyStore.state.getState().photos.find((each) => each.id === photoId)?.sidecars;
  let result, sidecars;
  // A sidecar that is added during a run invalidates it.
  do {
    sidecars = getSidecars();
    result = await detector.detectImage(file, settings, { ...options, sidecars });
  } while (JSON.stringify(sidecars) !== JSON.stringify(getSidecars()));
  const { size, detections, georeference, noDataMask, imageDefect, unresolvedLabels, preview, cropSheets } = result;
  const { id, name } = detector.manifest;
  const model = { id, name, ...getRunLabels(detector.manifest, settings) };
  const newRun: DetectionRun = {
    id: generateId(),
    finishedAt: Date.now(),
    namesByFirstPhoto: true,
    model,
    settings: { minScore: detector.manifest.thresholds.minScore, ...settings },
    size,
    detections,
    georeference,
    noDataMask,
    imageDefect,
    unresolvedLabels,
    thermal: result.thermal,
  };

  const { survey, photos } = surveyStore.state.getState();
  const photo = photos.find((each) => each.id === photoId);
  const run = photo ? attachLineage(photo, newRun, survey!.filter.confidenceThresholds) : newRun;

  // Saving deletes the previous run's sheets, so a review that this run does not match needs a standalone crop.
  const reviews = photo?.reviews.filter((review) => !isReviewDeleted(review)) ?? [];
  const matches = matchReviews(reviews, run);
  const boxes = reviews.filter((review) => !matches.has(review)).map(({ box }) => box);
  const blobs = boxes.length > 0 ? await imageDecoder.createStandaloneCrops(file, boxes, options.signal) : [];
  const standaloneCrops = blobs.map((blob, index) => ({ name: getStandaloneCropName(boxes[index]!), blob }));
  return { run, preview, cropSheets, standaloneCrops };
}
