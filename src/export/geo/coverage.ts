import { createYieldPoint } from '../../core/async.ts';
import { computeBounds, getRectCenter } from '../../core/geometry.ts';
import { clipRings, computeNestedArea, generalizePolygons, mergePolygons } from '../../core/polygon.ts';
import type { AreaCount } from '../../geolocation/area-counts.ts';
import {
  computeCoverage,
  COVERAGE_CLASSES,
  createCoverageRequest,
  type AreaCoverage,
  type CoverageClass,
} from '../../geolocation/coverage.ts';
import type { SurveyMap } from '../../geolocation/survey-map.ts';
import { roundToDecimals } from '../csv-text.ts';
import type { ExportFile, ExportJob } from '../format.ts';
import { createCsvFile } from './area-counts.ts';
import { getExportMap, type FeatureAttributes } from './attributes.ts';
import { generateFeatureCollection, toPolygonCoordinates } from './geojson.ts';
import { serializeXml, splitXmlDocument } from './xml.ts';

const CLASS_NAMES: Record<CoverageClass, string> = {
  reviewed: 'searched_reviewed',
  unreviewed: 'searched_unreviewed',
  coarse: 'too_coarse',
  hidden: 'hidden',
  unseen: 'not_seen',
};
const GAP_CLASSES = ['coarse', 'hidden', 'unseen'] as const;

interface CoveredArea {
  areaCount: AreaCount;
  coverage: AreaCoverage;
}

async function getCoveredAreas(job: ExportJob): Promise<{ map: SurveyMap; summary: string; areas: CoveredArea[] }> {
  const { map, summary } = await getExportMap(job);
  const coverages = await computeCoverage(createCoverageRequest(map, job.survey.filter), createYieldPoint(job.signal));
  const areas = map.areaCounts
    .filter(({ isTooComplex }) => !isTooComplex)
    .map((areaCount, index) => ({ areaCount, coverage: coverages[index]! }));
  return { map, summary, areas };
}

function getClassAttributes({ areaCount, coverage }: CoveredArea, name: CoverageClass): FeatureAttributes {
  const { squareMeters, fraction } = coverage.classes[name];
  return {
    area: areaCount.area.name,
    coverage: CLASS_NAMES[name],
    area_m2: roundToDecimals(squareMeters, 1),
    share: roundToDecimals(fraction, 4),
    terrain: coverage.terrainUse,
  };
}

/** Has a row for each class in each area, also where its share is 0. */
export async function exportCoverageCsv(job: ExportJob): Promise<ExportFile> {
  const { areas } = await getCoveredAreas(job);
  const rows = areas.flatMap((area) => COVERAGE_CLASSES.map((name) => getClassAttributes(area, name)));
  return createCsvFile(`${job.fileStem} coverage.csv`, rows);
}

/** Has a feature for each class in each area. */
export async function exportCoverageGeoJson(job: ExportJob): Promise<ExportFile> {
  const { map, summary, areas } = await getCoveredAreas(job);
  const parts = areas.flatMap((area) =>
    COVERAGE_CLASSES.filter((name) => area.coverage.classes[name].fraction > 0).map((name) => ({ area, name })),
  );
  const chunks = generateFeatureCollection(summary, parts, ({ area, name }) => ({
    properties: getClassAttributes(area, name),
    geometry: {
      type: 'MultiPolygon',
      coordinates: area.coverage.classes[name].polygons.map((rings) => toPolygonCoordinates(rings, map.projection)),
    },
  }));
  return { path: `${job.fileStem} coverage.geojson`, chunks };
}

interface Gap {
  properties: FeatureAttributes;
  geometry: GeoJSON.Polygon;
}

/** Returns each area's gaps, largest first. They are generalized outwards, since flight planners limit the vertices. */
async function listGaps(job: ExportJob): Promise<{ summary: string; gaps: Gap[] }> {
  const { map, summary, areas } = await getCoveredAreas(job);
  const { projection } = map;
  const yieldPoint = createYieldPoint(job.signal);
  const gaps: Gap[] = [];
  for (const { areaCount, coverage } of areas) {
    const { name } = areaCount.area;
    const outlines = generalizePolygons(
      GAP_CLASSES.flatMap((each) => coverage.classes[each].polygons),
      coverage.cellSize,
    );
    const polygons = clipRings('intersection', mergePolygons(areaCount.polygons), outlines)
      .map((rings) => ({
        rings,
        squareMeters:
          computeNestedArea([rings]) / projection.getScaleFactor(getRectCenter(computeBounds(rings[0]!))) ** 2,
      }))
      .sort((a, b) => b.squareMeters - a.squareMeters);
    for (const [index, { rings, squareMeters }] of polygons.entries()) {
      gaps.push({
        properties: { name: `${name} gap ${index + 1}`, area: name, area_m2: roundToDecimals(squareMeters, 1) },
        geometry: { type: 'Polygon', coordinates: toPolygonCoordinates(rings, projection) },
      });
    }
    await yieldPoint();
  }
  return { summary: `Gaps: ${gaps.length}. ${summary}`, gaps };
}

export async function exportGapsGeoJson(job: ExportJob): Promise<ExportFile> {
  const { summary, gaps } = await listGaps(job);
  return { path: `${job.fileStem} gaps.geojson`, chunks: generateFeatureCollection(summary, gaps, (gap) => gap) };
}

export async function exportGapsKml(job: ExportJob): Promise<ExportFile> {
  const { summary, gaps } = await listGaps(job);
  const style = {
    '@id': 'gap',
    LineStyle: { color: 'ff4d5aff', width: 2 },
    PolyStyle: { color: '404d5aff' },
    // The default balloon would render the name as HTML.
    BalloonStyle: { text: '$[description]' },
  };
  const [head, tail] = splitXmlDocument({
    kml: {
      '@xmlns': 'http://www.opengis.net/kml/2.2',
      Document: { name: `${job.survey.name} gaps`, description: summary, Style: style, BODY: '' },
    },
  });
  const placemarks = gaps.values().map(({ properties, geometry }) => {
    const [outerBoundaryIs, ...innerBoundaryIs] = geometry.coordinates.map((ring) => ({
      LinearRing: { coordinates: ring.map((position) => `${position},0`).join(' ') },
    }));
    const placemark = {
      name: properties.name,
      description: `${properties.area_m2} m²`,
      styleUrl: '#gap',
      Polygon: { outerBoundaryIs, innerBoundaryIs },
    };
    return `${serializeXml({ Placemark: placemark })}\n`;
  });
  return { path: `${job.fileStem} gaps.kml`, chunks: [head, ...placemarks, tail] };
}
