import { getObservations, type Observation, type PhotoResult, type SurveyResults } from '../survey/observations.ts';
import type { DetectionFilter, ObjectClass, Photo, RunModel, Survey } from '../survey/survey.ts';

interface FilteredObservations {
  reviewable: Observation[];
  counted: Observation[];
  countsByLabel: Map<string, number>;
}

/** Review uses two filters at once, so each has its own entries. */
const filterCache = new WeakMap<DetectionFilter, WeakMap<Photo, FilteredObservations>>();

function filterObservations(photo: Photo, filter: DetectionFilter): FilteredObservations {
  if (!filterCache.has(filter)) filterCache.set(filter, new WeakMap());
  const cached = filterCache.get(filter)!.get(photo);
  if (cached) return cached;
  const result: FilteredObservations = { reviewable: [], counted: [], countsByLabel: new Map() };
  for (const observation of getObservations(photo, filter.confidenceThresholds)) {
    const { label, reviewStatus } = observation;
    if (reviewStatus !== 'rejected') result.countsByLabel.set(label, (result.countsByLabel.get(label) ?? 0) + 1);
    if (filter.hiddenLabels.includes(label)) continue;
    result.reviewable.push(observation);
    if (reviewStatus !== 'rejected') result.counted.push(observation);
  }
  filterCache.get(filter)!.set(photo, result);
  return result;
}

/** Returns the observations that pass the filter, including rejected ones. */
export function getReviewableObservations(photo: Photo, filter: DetectionFilter): readonly Observation[] {
  return filterObservations(photo, filter).reviewable;
}

/** Returns the observations that pass the filter and are not rejected, which counts and exports use. */
export function getCountedObservations(photo: Photo, filter: DetectionFilter): readonly Observation[] {
  return filterObservations(photo, filter).counted;
}

/** Restricts an export to a subset of the survey. */
export interface ExportScope {
  photo?: Photo;
  confirmedOnly?: boolean;
}

export function getSurveyResults(
  survey: Survey,
  photos: readonly Photo[],
  { photo: scopePhoto, confirmedOnly }: ExportScope = {},
): SurveyResults {
  const getPhotoResult = (photo: Photo): PhotoResult => {
    const counted = getCountedObservations(photo, survey.filter);
    return {
      photo,
      observations: confirmedOnly ? counted.filter(({ reviewStatus }) => reviewStatus === 'confirmed') : counted,
    };
  };
  return { survey, photos: (scopePhoto ? [scopePhoto] : photos).map(getPhotoResult) };
}

const canonicalModelCache = new WeakMap<RunModel, RunModel>();
const modelsByJson = new Map<string, RunModel>();

/** Each run has its own copy of its model, and a survey has thousands of runs of one or two models. */
function getDistinctModels(photos: readonly Photo[]): Set<RunModel> {
  const models = new Set<RunModel>();
  for (const { run } of photos) {
    if (!run) continue;
    if (!canonicalModelCache.has(run.model)) {
      const json = JSON.stringify(run.model);
      if (!modelsByJson.has(json)) modelsByJson.set(json, run.model);
      canonicalModelCache.set(run.model, modelsByJson.get(json)!);
    }
    models.add(canonicalModelCache.get(run.model)!);
  }
  return models;
}

/** Returns the groups and classes of the photos' runs and reviews, deduplicated by name. */
export function collectLabelMap(photos: readonly Photo[]): Pick<RunModel, 'groups' | 'classes'> {
  const groups = new Map<string, RunModel['groups'][number]>();
  const classes = new Map<string, ObjectClass>();
  const addIfAbsent = <Named extends { name: string }>(map: Map<string, Named>, entry: Named): void => {
    if (!map.has(entry.name)) map.set(entry.name, entry);
  };
  for (const model of getDistinctModels(photos)) {
    model.groups.forEach((group) => addIfAbsent(groups, group));
    model.classes.forEach((objectClass) => addIfAbsent(classes, objectClass));
  }
  for (const { objectClass } of photos.filter(({ reviews }) => reviews.length > 0).flatMap(({ reviews }) => reviews)) {
    addIfAbsent(groups, { name: objectClass.group, label: objectClass.group, confidenceThreshold: 0.5 });
    addIfAbsent(classes, objectClass);
  }
  return { groups: [...groups.values()], classes: [...classes.values()] };
}

/** Returns the distinct default thresholds of `group` in the photos' models, in ascending order. */
export function getDefaultThresholds(photos: readonly Photo[], group: RunModel['groups'][number]): number[] {
  const runGroups = [...getDistinctModels(photos)].flatMap(({ groups }) =>
    groups.filter(({ name }) => name === group.name),
  );
  return [...new Set([group, ...runGroups].map(({ confidenceThreshold }) => confidenceThreshold))].sort();
}

/** Counts the observations that reach their threshold and are not rejected, including hidden labels. */
export function countByLabel(photos: readonly Photo[], filter: DetectionFilter): Map<string, number> {
  const counts = new Map<string, number>();
  for (const photo of photos) {
    for (const [label, count] of filterObservations(photo, filter).countsByLabel)
      counts.set(label, (counts.get(label) ?? 0) + count);
  }
  return counts;
}

/** Returns the first class of each label, which is the one that relabeling assigns. */
export function dedupeClassesByLabel(classes: readonly ObjectClass[]): ObjectClass[] {
  return Map.groupBy(classes, ({ label }) => label)
    .values()
    .map(([first]) => first!)
    .toArray();
}
