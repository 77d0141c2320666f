import { expect, test } from 'vitest';
import { mergeTeamFile } from '../../src/app/team.ts';
import { encodeElevations } from '../../src/geo/elevation-model.ts';
import { writeSurveyFile } from '../../src/storage/survey-file.ts';
import { updateSurvey } from '../../src/storage/surveys.ts';
import { getMapSettings } from '../../src/survey/map-settings.ts';
import { getLaunchElevation } from '../../src/survey/terrain.ts';
import { createSquareRing, ORIGIN_LOCATION } from '../support/flights.ts';
import { openReviewSession } from '../support/review-session.ts';

const createArea = (id, name, x) => ({ id, name, polygons: [[createSquareRing(x, 0, 10)]] });
const grid = {
  origin: ORIGIN_LOCATION,
  step: { x: 1, y: 1 },
  columnCount: 2,
  ...encodeElevations(new Float32Array(4)),
};

async function openSurvey(name, cameraX, areas, terrain) {
  const app = await openReviewSession({ objects: [] });
  await app.addPhotos(cameraX);
  const corrections = { ...getMapSettings().corrections, terrain };
  await updateSurvey(app.session.store, { name, mapSettings: { corrections, areas } });
  return app;
}

test.for([undefined, 100])(
  "another drone's survey brings its areas once, and its launch elevation only for its photos (local: %s)",
  async (launchElevation) => {
    const localTerrain = launchElevation && { name: 'hills', grid, launchElevation };
    await using first = await openSurvey('First', 0, [createArea('a', 'Area 1', 0)], localTerrain);
    const areas = [createArea('b', 'Area 1', 20), createArea('c', 'Same outline', 0), createArea('d', 'Gully', 40)];
    await using second = await openSurvey('Second', 60, areas, { name: 'hills', grid, launchElevation: 250 });
    const file = await writeSurveyFile(second.session.store, second.getState().survey);
    await mergeTeamFile(first.session, file);
    await mergeTeamFile(first.session, file);

    const { survey, photos } = first.getState();
    const settings = getMapSettings(survey);
    expect(settings.areas.map(({ name }) => name)).toEqual(['Area 1', 'Area 1 (Second)', 'Gully']);
    expect(photos.map((photo) => getLaunchElevation(settings.corrections.terrain, photo))).toEqual([
      launchElevation,
      250,
    ]);
  },
);
