import { splitIntoBatches } from '../../core/collections.ts';
import { getObjectTitle, type UniqueObject } from '../../geolocation/unique-objects.ts';
import type { Survey } from '../../survey/survey.ts';
import type { ExportFile, ExportJob } from '../format.ts';
import { COORDINATE_DECIMALS, describeObject, getExportMap, getObjectAttributes } from './attributes.ts';
import { serializeXml, splitXmlDocument } from './xml.ts';

/** The GPX schema requires this element order. */
function createWaypoint(survey: Survey, object: UniqueObject): object {
  const attributes = getObjectAttributes(survey, object);
  const lines = describeObject(attributes);
  return {
    '@lat': object.position.latitude.toFixed(COORDINATE_DECIMALS),
    '@lon': object.position.longitude.toFixed(COORDINATE_DECIMALS),
    name: getObjectTitle(object),
    cmt: lines[0],
    desc: lines.join('\n'),
    sym: object.observation.reviewStatus === 'confirmed' ? 'Flag, Red' : 'Flag, Blue',
    type: object.observation.label,
    extensions: Object.fromEntries(Object.entries(attributes).map(([name, value]) => [`speck:${name}`, value])),
  };
}

function* generateGpx(survey: Survey, objects: UniqueObject[], summary: string): Generator<string> {
  const [head, tail] = splitXmlDocument({
    gpx: {
      '@version': '1.1',
      '@creator': 'Speck',
      '@xmlns': 'http://www.topografix.com/GPX/1/1',
      '@xmlns:speck': 'urn:speck:finds:1',
      metadata: { name: survey.name, desc: summary },
      BODY: '',
    },
  });
  yield head;
  for (const batch of splitIntoBatches(objects, 100)) {
    yield batch.map((object) => `${serializeXml({ wpt: createWaypoint(survey, object) })}\n`).join('');
  }
  yield tail;
}

export async function exportGpx(job: ExportJob): Promise<ExportFile> {
  const { map, summary } = await getExportMap(job);
  return { path: `${job.fileStem}.gpx`, chunks: generateGpx(job.survey, map.objects, summary) };
}
