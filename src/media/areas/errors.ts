import { defineErrors } from '../../core/errors.ts';

export const areaErrors = defineErrors('areas', {
  'file-too-large': ({ maxMegabytes }: { maxMegabytes: number }) => `it is larger than ${maxMegabytes} MB.`,
  'archive-too-large': ({ maxMegabytes }: { maxMegabytes: number }) =>
    `its layers are larger than ${maxMegabytes} MB when unpacked.`,
  'empty-file': 'it is empty.',
  'unknown-format': 'it is not GeoJSON, KML, KMZ, a zipped shapefile or a GeoPackage.',
  'gpx-file': 'it is a GPX file, which cannot hold polygons. Save it as KML or GeoJSON.',
  'bare-shapefile': 'a .shp file is only part of a shapefile. Add a ZIP of it with its .dbf and .prj files.',
  'empty-archive': 'the ZIP holds no KML, GeoJSON, shapefile or GeoPackage.',
  damaged: ({ format }: { format: string }) => `its ${format} is damaged or cut short.`,
  'invalid-encoding': ({ encoding }: { encoding: string }) => `it is not valid ${encoding} text. Save it in UTF-8.`,
  'invalid-geojson': ({ detail }: { detail: string }) => `it is not valid GeoJSON (${detail}).`,
  'invalid-kml-coordinates': ({ tuple }: { tuple: string }) =>
    `the corner "${tuple}" is not two or three numbers with decimal points.`,
  'network-links-only': 'it only links to other files, which Speck does not fetch. Add those files instead.',
  'curved-geometry': ({ layerName }: { layerName: string }) =>
    `the layer "${layerName}" has curves or surfaces. Save it with the geometry type MultiPolygon.`,
  'unknown-crs': ({ crsName }: { crsName: string }) =>
    `its coordinate system (${crsName}) is unknown or does not fit its coordinates. Save it in WGS 84 (EPSG:4326).`,
  'missing-prj': ({ layerName }: { layerName: string }) =>
    `the shapefile "${layerName}" has no .prj file, so its coordinate system is unknown.`,
  'invalid-coordinates': ({ x, y, areaName }: { x: number; y: number; areaName: string }) =>
    `${x}, ${y} in "${areaName}" is not a longitude and a latitude. Save it in WGS 84 (EPSG:4326).`,
  'degenerate-ring': ({ areaName }: { areaName: string }) => `"${areaName}" has a ring of fewer than three corners.`,
  'too-complex': ({ areaName }: { areaName: string }) =>
    `the outline of "${areaName}" crosses itself or doubles back too often. Check the order of its corners.`,
  'no-polygons': 'it has no polygons.',
  'too-many-vertices': ({ count, maxCount }: { count: number; maxCount: number }) =>
    `the survey's areas would have ${count} corners, and the limit is ${maxCount}. Simplify them.`,
  'import-failed': ({ fileName, reason }: { fileName: string; reason: string }) =>
    `No areas were added from ${fileName}: ${reason}`,
});
