import { formatGridReferences } from '../../geo/coordinate-formats.ts';
import type { GeoPosition } from '../../geolocation/positions.ts';
import type { SurveyMap } from '../../geolocation/survey-map.ts';
import { getObjectNotes, type UniqueObject } from '../../geolocation/unique-objects.ts';
import { getMapSettings } from '../../survey/map-settings.ts';
import type { Observation } from '../../survey/observations.ts';
import type { Photo, Survey } from '../../survey/survey.ts';
import { roundToDecimals, type CsvCell } from '../csv-text.ts';
import { exportErrors } from '../errors.ts';
import type { ExportJob } from '../format.ts';

/** About 1 mm, so that a position identifies its pixel in any mosaic. */
export const COORDINATE_DECIMALS = 8;

/** Matches the names of the attributes whose values are numbers. */
export const NUMERIC_FIELD = /score$|_m2?$|_deg$|per_ha|^(latitude|longitude|sightings|covered|pixel_.)$/;

/** Marker colors by review status, and for a position that is only the drone's. */
export const MARKER_COLORS = { confirmed: 'ff3030', maybe: 'ff9a1a', unreviewed: 'ffe11a', drone: 'b0b0b0' };

export function getMarkerStyle({ position, observation }: UniqueObject): keyof typeof MARKER_COLORS {
  if (position.source === 'drone') return 'drone';
  return observation.reviewStatus === 'rejected' ? 'unreviewed' : observation.reviewStatus;
}

export type FeatureAttributes = Record<string, CsvCell>;

const roundToTenths = (value?: number): CsvCell => value && roundToDecimals(value, 1);

/** If `position` is undefined, so is every value. */
export function getPositionAttributes(position?: GeoPosition): FeatureAttributes {
  const grids = position && formatGridReferences(position);
  return {
    latitude: position && roundToDecimals(position.latitude, COORDINATE_DECIMALS),
    longitude: position && roundToDecimals(position.longitude, COORDINATE_DECIMALS),
    position: position?.source,
    radius_m: roundToTenths(position?.errorRadius),
    utm: grids?.utm,
    mgrs: grids?.mgrs,
    width_m: roundToTenths(position?.size?.width),
    height_m: roundToTenths(position?.size?.height),
    position_note: position?.note,
  };
}

/** Returns the settings that affect which objects are exported, and their positions. */
export function getSettingAttributes(survey: Survey, { run }: Photo, observation?: Observation): FeatureAttributes {
  const { corrections } = getMapSettings(survey);
  const group = run?.model.groups.find(({ name }) => name === observation?.group);
  return {
    nms: run?.settings.nmsMetric,
    min_score: group && (survey.filter.confidenceThresholds[group.name] ?? group.confidenceThreshold),
    height_correction_m: corrections.height,
    heading_correction_deg: corrections.heading,
    relief_m: corrections.relief,
  };
}

export function getObjectAttributes(survey: Survey, object: UniqueObject): FeatureAttributes {
  const { photo, observation, observations } = object;
  const { model, settings, georeference } = photo.run!;
  return {
    class: observation.label,
    score: observation.score && roundToDecimals(observation.score, 3),
    review: observation.reviewStatus,
    note: getObjectNotes(object),
    ...getPositionAttributes(object.position),
    areas: object.areaNames.join('; '),
    sightings: observations.length,
    photo: photo.path,
    pixel_x: roundToTenths(observation.cx),
    pixel_y: roundToTenths(observation.cy),
    taken_at: georeference?.kind === 'camera' ? georeference.capturedAt : undefined,
    model: model.id,
    detail: settings.detail,
    ...getSettingAttributes(survey, photo, observation),
  };
}

/** Returns lines of text for a waypoint's or a placemark's description. */
export function describeObject(attributes: FeatureAttributes): string[] {
  const { score, review, note, radius_m, mgrs, photo, position_note, model, detail } = attributes;
  return [
    [score === undefined ? 'Added in review' : `Score ${score}`, review, radius_m && `within ${radius_m} m`]
      .filter(Boolean)
      .join(', '),
    note,
    mgrs && `MGRS ${mgrs}`,
    position_note,
    `${photo}; model ${model}, ${detail}`,
  ]
    .filter(Boolean)
    .map(String);
}

/** Resolves to the job's map, and a summary that says what it omits. Rejects if no image has a position. */
export async function getExportMap(job: ExportJob): Promise<{ map: SurveyMap; summary: string }> {
  const map = await job.getSurveyMap();
  if (map.footprints.length === 0) {
    throw exportErrors.createError('no-positions');
  }
  const omittedCount = map.unlocatedPhotos.reduce((sum, { observations }) => sum + observations.length, 0);
  const summary =
    `Finds: ${map.objects.length}. Pictures on the map: ${map.footprints.length}. ` +
    `Pictures with no position: ${map.unlocatedPhotos.length}; objects in them, left out: ${omittedCount}. ` +
    `Pictures not searched: ${job.photos.filter(({ photo }) => !photo.run).length}.`;
  return { map, summary };
}
