import type { ElevationGrid } from '../geo/elevation-model.ts';

export const CORRECTION_LIMITS = {
  height: [-5000, 5000],
  heading: [-360, 360],
  relief: [0, 5000],
  launchElevation: [-500, 9000],
} as const;
export type CorrectionName = keyof typeof CORRECTION_LIMITS;

export interface Terrain {
  /** The source file's name. */
  name: string;
  grid: ElevationGrid;
  /** The ground elevation at take-off, in the grid's vertical datum. A photo with none does not use the terrain. */
  launchElevation?: number;
  /** Overrides `launchElevation` for the photos of flights from other sites. */
  launchElevationsByFingerprint?: Record<string, number>;
}

export interface GeoCorrections {
  /** Meters by which the searched ground lies below the take-off point. */
  height: number;
  /** Degrees added to every heading tag. */
  heading: number;
  /** Meters by which the ground may lie above or below that level. */
  relief: number;
  terrain?: Terrain;
}

export interface Area {
  id: string;
  name: string;
  /** The coordinates of a GeoJSON MultiPolygon. */
  polygons: [longitude: number, latitude: number][][][];
}

export interface MapSettings {
  corrections: GeoCorrections;
  areas: Area[];
}

const DEFAULT_MAP_SETTINGS: MapSettings = { corrections: { height: 0, heading: 0, relief: 10 }, areas: [] };

export function getMapSettings(survey?: { mapSettings?: MapSettings }): MapSettings {
  return survey?.mapSettings ?? DEFAULT_MAP_SETTINGS;
}

/** Parses a number with a decimal point or comma. Returns undefined if it is out of range or ambiguous, as "1,200" is. */
export function parseCorrection(name: CorrectionName, input: string): number | undefined {
  const text = input
    .normalize('NFKC')
    .replace(/[−–]/, '-')
    .replace(',', '.')
    .replace(/^\s+|\s*[m°]?\s*$/g, '');
  const [min, max] = CORRECTION_LIMITS[name];
  const value = Number(text) + 0;
  return /^[+-]?\d*(\.\d{1,2})?$/.test(text) && value >= min && value <= max ? value : undefined;
}
