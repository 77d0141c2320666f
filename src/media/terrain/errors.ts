import { defineErrors } from '../../core/errors.ts';

export const terrainErrors = defineErrors('terrain', {
  'no-photos': 'Add photos with a GPS position first: only the terrain around them is kept.',
  'unknown-format': 'The terrain file is not a GeoTIFF or an SRTM tile named like N46W092.hgt.',
  'not-elevations': 'The terrain file is a picture. It must have one band of heights.',
  'no-georeference': 'The terrain file has no position, or its coordinate system is unknown.',
  'too-large': 'The terrain file is too fine to read. Give it overviews with gdaladdo, or resample it to 1 m.',
  'no-coverage': 'The terrain file has no heights around the photos.',
});
