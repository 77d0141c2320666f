// The package's main file is UMD, whose named exports Node cannot import.
import { forward } from 'mgrs/dist/mgrs.esm.js';
import proj4, { type Converter } from 'proj4';
import type { GeoLocation } from './georeference.ts';

/** About 0.1 m, which is below every error radius. */
const DEGREE_DECIMALS = 6;

const converters = new Map<string, Converter>();

/** Returns "latitude, longitude", the order that GPS receivers take. */
export function formatDecimalDegrees({ latitude, longitude }: GeoLocation): string {
  return `${latitude.toFixed(DEGREE_DECIMALS)}, ${longitude.toFixed(DEGREE_DECIMALS)}`;
}

/** Returns degrees and decimal minutes, as aviation uses them: "N 46° 50.547' W 091° 59.630'". */
export function formatDegreesMinutes({ latitude, longitude }: GeoLocation): string {
  const formatAngle = (angle: number, hemispheres: string, digitCount: number): string => {
    // Rounding first prevents 60.000 minutes.
    const milliminutes = Math.round(Math.abs(angle) * 60_000);
    const degrees = String(Math.floor(milliminutes / 60_000)).padStart(digitCount, '0');
    const minutes = ((milliminutes % 60_000) / 1000).toFixed(3).padStart(6, '0');
    return `${hemispheres[Number(angle < 0)]} ${degrees}° ${minutes}'`;
  };
  return `${formatAngle(latitude, 'NS', 2)} ${formatAngle(longitude, 'EW', 3)}`;
}

/** Has 1 m precision, and the latitude band after the zone. Returns undefined in the polar regions. */
export function formatGridReferences({ latitude, longitude }: GeoLocation): { utm: string; mgrs: string } | undefined {
  if (latitude < -80 || latitude > 84) return;
  // The zone comes from mgrs, which handles the exceptions for Norway and Svalbard.
  const [, zone, band, square, east, north] = /^(\d+)(\w)(\w\w)(\d{5})(\d{5})$/.exec(forward([longitude, latitude]))!;
  const definition = `+proj=utm +zone=${zone} ${latitude < 0 ? '+south ' : ''}+datum=WGS84`;
  if (!converters.has(definition)) converters.set(definition, proj4('WGS84', definition));
  const [easting, northing] = converters.get(definition)!.forward([longitude, latitude]).map(Math.floor);
  return { utm: `${zone}${band} ${easting} ${northing}`, mgrs: `${zone}${band} ${square} ${east} ${north}` };
}
