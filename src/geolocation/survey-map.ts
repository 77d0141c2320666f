import type { YieldPoint } from '../core/async.ts';
import { createPixelTransform } from '../geo/crs.ts';
import type { GeoLocation } from '../geo/georeference.ts';
import { MapProjection } from '../geo/map-projection.ts';
import type { Area } from '../survey/map-settings.ts';
import type { ClusterIndices } from '../survey/object-links.ts';
import { getObjectId, type PhotoResult } from '../survey/observations.ts';
import { isExcludedFromClustering } from '../survey/reviews.ts';
import { REVIEW_STATUSES, type Photo } from '../survey/survey.ts';
import { countObjectsInAreas, countObjectsInMosaics, type AreaCount, type MosaicCount } from './area-counts.ts';
import { clusterObservations } from './clustering.ts';
import type { Flight } from './flight.ts';
import { computeFootprint, type Footprint } from './footprints.ts';
import { createBoxGeolocator } from './positions.ts';
import { createUniqueObject, type LocatedObservation, type UniqueObject } from './unique-objects.ts';

/** A survey's geolocated results. */
export interface SurveyMap {
  flight: Flight;
  projection: MapProjection;
  footprints: Footprint[];
  /** By review status, and then by descending score. */
  objects: UniqueObject[];
  objectByObservationId: Map<string, UniqueObject>;
  areaCounts: AreaCount[];
  mosaicCounts: MosaicCount[];
  /** The photos that have a run and no position. */
  unlocatedPhotos: PhotoResult[];
}

/** The number of observations or objects processed between yield points. */
const YIELD_INTERVAL = 256;

function getPhotoLocation({ run }: Photo): GeoLocation | undefined {
  const georeference = run?.georeference;
  return georeference?.kind === 'mosaic'
    ? createPixelTransform(georeference)?.({ x: 0, y: 0 })
    : georeference?.location;
}

/** A stable bucket sort by score in whole percent, so that ties stay in survey order. */
function sortByRank(objects: UniqueObject[]): UniqueObject[] {
  const buckets: UniqueObject[][] = [];
  for (const object of objects) {
    const { reviewStatus, score = 1 } = object.observation;
    (buckets[Math.round(100 * (1 - score)) + 101 * REVIEW_STATUSES.indexOf(reviewStatus)] ??= []).push(object);
  }
  return buckets.flat();
}

async function locateObservations(
  results: readonly PhotoResult[],
  flight: Flight,
  yieldPoint: YieldPoint,
): Promise<{
  projection: MapProjection;
  locatedByPhoto: LocatedObservation[][];
  locatedPhotos: Photo[];
  unlocatedPhotos: PhotoResult[];
}> {
  const first = results.find(({ photo }) => getPhotoLocation(photo));
  const projection = new MapProjection(first ? getPhotoLocation(first.photo)! : { latitude: 0, longitude: 0 });
  const locatedPhotos: Photo[] = [];
  const unlocatedPhotos: PhotoResult[] = [];
  const locatedByPhoto: LocatedObservation[][] = [];
  for (const result of results.filter(({ photo }) => photo.run && flight.processedPhotoIds.has(photo.id))) {
    const { photo, observations } = result;
    const geolocateBox = createBoxGeolocator(photo, flight);
    if (!geolocateBox) {
      unlocatedPhotos.push(result);
      continue;
    }
    const located: LocatedObservation[] = [];
    for (const [index, observation] of observations.entries()) {
      const position = geolocateBox(observation);
      if (position) located.push({ photo, observation, position });
      if (index % YIELD_INTERVAL === YIELD_INTERVAL - 1) await yieldPoint();
    }
    locatedByPhoto.push(located);
    locatedPhotos.push(photo);
    await yieldPoint();
  }
  return { projection, locatedByPhoto, locatedPhotos, unlocatedPhotos };
}

/** Clusters a survey's observations by position, as input for `linkObjects`. */
export async function computeClusterIndices(
  results: readonly PhotoResult[],
  flight: Flight,
  yieldPoint: YieldPoint,
): Promise<ClusterIndices> {
  const { projection, locatedByPhoto } = await locateObservations(results, flight, yieldPoint);
  const clusterable = locatedByPhoto.map((located) =>
    located.filter(({ observation }) => !isExcludedFromClustering(observation.review)),
  );
  const clusterIndices = new Map<string, number>();
  for (const [index, cluster] of (await clusterObservations(clusterable, flight, projection, yieldPoint)).entries())
    if (cluster.length > 1) for (const { observation } of cluster) clusterIndices.set(observation.id, index);
  return clusterIndices;
}

/** Linked observations are grouped by their object, as in review. Only unlinked ones are clustered here. */
export async function buildSurveyMap(
  results: readonly PhotoResult[],
  flight: Flight,
  areas: readonly Area[],
  yieldPoint: YieldPoint,
): Promise<SurveyMap> {
  const { projection, locatedByPhoto, locatedPhotos, unlocatedPhotos } = await locateObservations(
    results,
    flight,
    yieldPoint,
  );
  const footprints: Footprint[] = [];
  for (const photo of locatedPhotos) {
    footprints.push(computeFootprint(photo, flight, projection)!);
    await yieldPoint();
  }
  const linked = locatedByPhoto.flatMap((located) => located.filter(({ observation }) => observation.link));
  const unlinked = locatedByPhoto.map((located) => located.filter(({ observation }) => !observation.link));
  const clusters = [
    ...Map.groupBy(linked, ({ observation }) => getObjectId(observation)).values(),
    ...(await clusterObservations(unlinked, flight, projection, yieldPoint)),
  ];

  const objects: UniqueObject[] = [];
  const objectByObservationId = new Map<string, UniqueObject>();
  for (const cluster of clusters) {
    const object = createUniqueObject(cluster, projection);
    for (const { observation } of cluster) objectByObservationId.set(observation.id, object);
    if (objects.push(object) % YIELD_INTERVAL === 0) await yieldPoint();
  }
  const areaCounts = await countObjectsInAreas(areas, objects, footprints, projection, yieldPoint);
  return {
    flight,
    projection,
    footprints,
    objects: sortByRank(objects),
    objectByObservationId,
    areaCounts,
    mosaicCounts: countObjectsInMosaics(objects, footprints, projection),
    unlocatedPhotos,
  };
}
