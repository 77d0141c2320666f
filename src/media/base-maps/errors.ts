import { defineErrors } from '../../core/errors.ts';

type Named = Record<'name', string>;

export const baseMapErrors = defineErrors('base-map', {
  'unknown-format': ({ name }: Named) => `${name} is not a PMTiles archive or a GeoTIFF.`,
  mbtiles: ({ name }: Named) => `${name} is an SQLite file. Convert MBTiles with "pmtiles convert" first.`,
  damaged: ({ name }: Named) => `${name} is damaged, or was not downloaded whole.`,
  'unsupported-tiles': ({ name }: Named) =>
    `${name} must have PNG, JPEG, WebP, AVIF or MVT tiles, uncompressed or with gzip.`,
  'no-georeference': ({ name }: Named) => `${name} has no position, or its coordinate system is unknown.`,
  'invalid-address': 'The address must be like https://example.org/{z}/{x}/{y}.png.',
  'insecure-address': 'The address must start with https://, unless its server is on this device.',
});
