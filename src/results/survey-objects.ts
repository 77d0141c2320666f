import { computeClarity, getObjectId, type Observation } from '../survey/observations.ts';
import { getLiveEdits } from '../survey/reviews.ts';
import type { DetectionFilter, Photo, ReviewEdit, ReviewStatus } from '../survey/survey.ts';
import { getReviewableObservations } from './survey-results.ts';

/** The observations of one object that pass the filter. It is the unit of review, with or without a position. */
export interface SurveyObject {
  id: string;
  /** The representative observation, whose status and class are the object's. */
  observation: Observation;
  /** Sorted by descending clarity. */
  observations: readonly Observation[];
  /** True if it has conflicting statuses, from concurrent reviews or from a merge of objects. */
  isDisputed: boolean;
}

interface ObjectIndex {
  photos: readonly Photo[];
  photosById: Map<string, Photo>;
  objectsById: Map<string, SurveyObject>;
  statusCounts: Record<ReviewStatus, number>;
  /** The objects whose representative is in each photo. Built on demand, and kept while none of them changes. */
  objectsByPhotoId: Map<string, readonly SurveyObject[]>;
  /** The values of `objectsByPhotoId` in survey order. Built on demand. */
  objectsByPhoto?: (readonly SurveyObject[])[];
}

/** Updated incrementally, so that a review regroups only the photos that it changed. */
const indexCache = new WeakMap<DetectionFilter, ObjectIndex>();

/** Indexing this many detections takes about 20 ms. */
const DETECTIONS_PER_STEP = 3000;

function createSurveyObject(id: string, observations: readonly Observation[]): SurveyObject {
  const observation = observations[0]!;
  const edits = observation.review ? getStatusEdits({ observations }) : [];
  return { id, observation, observations, isDisputed: edits.some(({ value }) => value !== edits[0]!.value) };
}

function getObjectIndex(photos: readonly Photo[], filter: DetectionFilter): ObjectIndex {
  const previous = indexCache.get(filter);
  if (previous?.photos === photos) return previous;
  const photosById = new Map(photos.map((photo) => [photo.id, photo]));
  const objectsById = previous?.objectsById ?? new Map<string, SurveyObject>();

  const changedMembers = new Map<string, Observation[]>();
  const getMembers = (observation: Observation): Observation[] => {
    const id = getObjectId(observation);
    let members = changedMembers.get(id);
    if (!members) changedMembers.set(id, (members = objectsById.get(id)?.observations.slice() ?? []));
    return members;
  };
  const changedPhotos = [
    ...photos.filter(
      (photo, index) => photo !== previous?.photos[index] && photo !== previous?.photosById.get(photo.id),
    ),
    ...(previous?.photos.filter((photo, index) => photo !== photos[index] && !photosById.has(photo.id)) ?? []),
  ];
  for (const { id } of changedPhotos) {
    const [oldPhoto, newPhoto] = [previous?.photosById.get(id), photosById.get(id)];
    const removed = oldPhoto ? getReviewableObservations(oldPhoto, filter) : [];
    const added = newPhoto ? getReviewableObservations(newPhoto, filter) : [];
    removed.forEach((observation, index) => {
      if (observation === added[index]) return;
      const members = getMembers(observation);
      members.splice(
        members.findIndex((member) => member.id === observation.id),
        1,
      );
    });
    added.forEach((observation, index) => observation === removed[index] || getMembers(observation).push(observation));
  }

  const getClarity = (observation: Observation): number =>
    computeClarity({ photo: photosById.get(observation.photoId)!, observation });
  const statusCounts = { confirmed: 0, maybe: 0, unreviewed: 0, rejected: 0, ...previous?.statusCounts };
  const objectsByPhotoId = previous?.objectsByPhotoId ?? new Map<string, readonly SurveyObject[]>();
  for (const [id, observations] of changedMembers) {
    observations.sort((a, b) => getClarity(b) - getClarity(a) || (a.id < b.id ? -1 : 1));
    const [oldObject, newObject] = [objectsById.get(id), observations[0] && createSurveyObject(id, observations)];
    if (oldObject) statusCounts[oldObject.observation.reviewStatus]--;
    if (newObject) statusCounts[newObject.observation.reviewStatus]++;
    if (newObject) objectsById.set(id, newObject);
    else objectsById.delete(id);
    for (const each of [oldObject, newObject]) if (each) objectsByPhotoId.delete(each.observation.photoId);
  }
  const objectsByPhoto = changedMembers.size === 0 ? previous?.objectsByPhoto : undefined;
  const index = { photos, photosById, objectsById, statusCounts, objectsByPhotoId, objectsByPhoto };
  indexCache.set(filter, index);
  return index;
}

/** Brings the cached index one short step nearer to `photos`. Returns true once the rest takes no longer than a step. */
export function indexNextPhotos(photos: readonly Photo[], filter: DetectionFilter): boolean {
  const indexed = indexCache.get(filter)?.photosById;
  let [detectionCount, isComplete] = [0, true];
  const nextPhotos = photos.flatMap((photo) => {
    const previous = indexed?.get(photo.id);
    if (previous === photo) return photo;
    isComplete = detectionCount < DETECTIONS_PER_STEP;
    detectionCount += photo.run?.detections.scores.length ?? 0;
    return isComplete ? photo : (previous ?? []);
  });
  getObjectsByPhoto(nextPhotos, filter);
  return isComplete;
}

/** Returns `getSurveyObjects` in one list for each photo that has any. An unchanged list keeps its identity. */
export function getObjectsByPhoto(
  photos: readonly Photo[],
  filter: DetectionFilter,
): readonly (readonly SurveyObject[])[] {
  const index = getObjectIndex(photos, filter);
  const listObjects = (photo: Photo): readonly SurveyObject[] => {
    const objects: SurveyObject[] = [];
    for (const observation of getReviewableObservations(photo, filter)) {
      const object = index.objectsById.get(getObjectId(observation))!;
      if (object.observation.id === observation.id) objects.push(object);
    }
    index.objectsByPhotoId.set(photo.id, objects);
    return objects;
  };
  return (index.objectsByPhoto ??= photos
    .map((photo) => index.objectsByPhotoId.get(photo.id) ?? listObjects(photo))
    .filter(({ length }) => length > 0));
}

/** Returns the objects that pass the filter, rejected or not, in the survey order of their representatives. */
export function getSurveyObjects(photos: readonly Photo[], filter: DetectionFilter): readonly SurveyObject[] {
  return getObjectsByPhoto(photos, filter).flat();
}

export function getPhotosById(photos: readonly Photo[], filter: DetectionFilter): ReadonlyMap<string, Photo> {
  return getObjectIndex(photos, filter).photosById;
}

/** Returns the object of `observation`, which is an object of its own if it does not pass the filter. */
export function findSurveyObject(
  photos: readonly Photo[],
  filter: DetectionFilter,
  observation: Observation,
): SurveyObject {
  const id = getObjectId(observation);
  const object = findObjectById(photos, filter, id);
  const isMember = object?.observations.some((member) => member.id === observation.id);
  return isMember ? object! : createSurveyObject(id, [observation]);
}

/** Counts the objects that pass the filter. */
export function countByReviewStatus(photos: readonly Photo[], filter: DetectionFilter): Record<ReviewStatus, number> {
  return getObjectIndex(photos, filter).statusCounts;
}

/** Returns the object's live status edits, one for each distinct author and status. */
export function getStatusEdits({
  observations,
}: Pick<SurveyObject, 'observations'>): Extract<ReviewEdit, { field: 'reviewStatus' }>[] {
  const edits = observations
    .flatMap(({ review }) => (review ? getLiveEdits(review, 'reviewStatus') : []))
    .filter(({ value }) => value !== 'unreviewed');
  return [...new Map(edits.map((edit) => [`${edit.value} ${edit.author}`, edit])).values()];
}

export function findObjectById(
  photos: readonly Photo[],
  filter: DetectionFilter,
  id: string,
): SurveyObject | undefined {
  return getObjectIndex(photos, filter).objectsById.get(id);
}
