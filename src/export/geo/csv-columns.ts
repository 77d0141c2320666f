import { getMissingPositionReason } from '../../geo/position-problems.ts';
import type { Observation } from '../../survey/observations.ts';
import type { Photo } from '../../survey/survey.ts';
import type { CsvCell } from '../csv-text.ts';
import type { ExportJob } from '../format.ts';
import { getPositionAttributes, getSettingAttributes, type FeatureAttributes } from './attributes.ts';

interface PositionColumns {
  names: string[];
  getCells(photo: Photo, observation: Observation): CsvCell[];
}

/** Resolves to the CSV columns with an observation's position in its own photo, and the object that it belongs to. */
export async function createPositionColumns(job: ExportJob): Promise<PositionColumns> {
  const { objectByObservationId } = await job.getSurveyMap();
  const getAttributes = (photo: Photo, observation?: Observation): FeatureAttributes => {
    const object = observation && objectByObservationId.get(observation.id);
    const position = object?.observations.find((each) => each.observation === observation)!.position;
    return {
      ...getPositionAttributes(position),
      position_note: position?.note ?? getMissingPositionReason(photo.run?.georeference),
      find: object?.name ?? observation?.link?.identities[0]!.name,
      areas: object?.areaNames.join('; '),
      ...getSettingAttributes(job.survey, photo, observation),
    };
  };
  return {
    names: Object.keys(getAttributes(job.photos[0]!.photo)),
    getCells: (photo, observation) => Object.values(getAttributes(photo, observation)),
  };
}
