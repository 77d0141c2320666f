import pLimit from 'p-limit';
import { createYieldPoint, type YieldPoint } from '../../core/async.ts';
import { splitIntoBatches } from '../../core/collections.ts';
import { deferCleanup } from '../../core/disposable.ts';
import { createZip, type ZipInput } from '../../core/zip.ts';
import { getObjectTitle, type UniqueObject } from '../../geolocation/unique-objects.ts';
import type { Survey } from '../../survey/survey.ts';
import type { ExportFile, ExportJob } from '../format.ts';
import { readFileBytes } from '../pack.ts';
import {
  COORDINATE_DECIMALS,
  describeObject,
  getExportMap,
  getMarkerStyle,
  getObjectAttributes,
  MARKER_COLORS,
  NUMERIC_FIELD,
} from './attributes.ts';
import { serializeXml, splitXmlDocument } from './xml.ts';

/** Only the top-ranked objects have crops, since Google Earth is slow with more images. */
const MAX_CROPS = 1000;
const CROP_CONCURRENCY = 16;

const getCropPath = (rank: number): string => `crops/${rank + 1}.jpg`;

/** A description is HTML inside XML, so the text in it is escaped twice. */
function formatDescription(lines: string[], crop?: string): string {
  return (crop ? `<img src="${crop}" width="256"/>` : '') + serializeXml({ p: lines });
}

function createPlacemark(survey: Survey, object: UniqueObject, rank: number): object {
  const attributes = getObjectAttributes(survey, object);
  const { longitude, latitude } = object.position;
  const data = Object.entries(attributes).filter(([, value]) => value !== undefined && value !== '');
  return {
    name: getObjectTitle(object),
    description: formatDescription(
      [getObjectTitle(object), ...describeObject(attributes)],
      rank < MAX_CROPS ? getCropPath(rank) : undefined,
    ),
    styleUrl: `#${getMarkerStyle(object)}`,
    ExtendedData: {
      SchemaData: {
        '@schemaUrl': '#find',
        SimpleData: data.map(([name, value]) => ({ '@name': name, '#text': value })),
      },
    },
    Point: { coordinates: `${longitude.toFixed(COORDINATE_DECIMALS)},${latitude.toFixed(COORDINATE_DECIMALS)}` },
  };
}

function* generateKml(survey: Survey, objects: UniqueObject[], summary: string): Generator<string> {
  const fields = objects[0] ? Object.keys(getObjectAttributes(survey, objects[0])) : [];
  const [head, tail] = splitXmlDocument({
    kml: {
      '@xmlns': 'http://www.opengis.net/kml/2.2',
      Document: {
        name: survey.name,
        description: summary + (objects.length > MAX_CROPS ? ` The best ${MAX_CROPS} finds have crops.` : ''),
        // The default balloon would also render the name and the data as HTML.
        Style: Object.entries(MARKER_COLORS).map(([id, color]) => ({
          '@id': id,
          // KML's channel order is alpha, blue, green, red.
          IconStyle: { color: color.replace(/(..)(..)(..)/, 'ff$3$2$1') },
          BalloonStyle: { text: '$[description]' },
        })),
        Schema: {
          '@name': 'find',
          '@id': 'find',
          SimpleField: fields.map((name) => ({
            '@name': name,
            '@type': NUMERIC_FIELD.test(name) ? 'double' : 'string',
          })),
        },
        BODY: '',
      },
    },
  });
  yield head;
  for (const batch of splitIntoBatches([...objects.entries()], 50)) {
    yield batch
      .map(([rank, object]) => `${serializeXml({ Placemark: createPlacemark(survey, object, rank) })}\n`)
      .join('');
  }
  yield tail;
}

async function* readKmzInputs(
  { survey, images }: ExportJob,
  objects: UniqueObject[],
  summary: string,
  yieldPoint: YieldPoint,
): AsyncGenerator<ZipInput> {
  // The crops are extracted on other threads, while this one writes the KML.
  const limit = pLimit(CROP_CONCURRENCY);
  using _ = deferCleanup(() => limit.clearQueue());
  const crops = objects.slice(0, MAX_CROPS).map(({ observation }) => limit(() => images.getCrop(observation)));
  // A rejection is handled where that crop is awaited.
  void Promise.allSettled(crops);

  const kml = { path: 'doc.kml', chunks: generateKml(survey, objects, summary) };
  yield { path: kml.path, bytes: await readFileBytes(kml, yieldPoint), isCompressed: true };
  for (const [rank, crop] of crops.entries()) {
    yield { path: getCropPath(rank), bytes: await crop };
    await yieldPoint();
  }
}

export async function exportKmz(job: ExportJob): Promise<ExportFile> {
  const { map, summary } = await getExportMap(job);
  const archive = await createZip(readKmzInputs(job, map.objects, summary, createYieldPoint(job.signal)));
  return { path: `${job.fileStem}.kmz`, chunks: [archive] };
}
