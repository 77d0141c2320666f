import { getMapSettings, type Area, type MapSettings, type Terrain } from './map-settings.ts';
import type { Survey } from './survey.ts';
import { getLaunchElevation } from './terrain.ts';

function mergeAreas(local: Area[], incoming: Area[], incomingSurveyName: string): Area[] {
  const getOutlineKey = ({ polygons }: Area): string => JSON.stringify(polygons);
  const [ids, names, outlines] = [
    new Set(local.map(({ id }) => id)),
    new Set(local.map(({ name }) => name)),
    new Set(local.map(getOutlineKey)),
  ];
  const added = incoming
    .filter((area) => !ids.has(area.id) && !outlines.has(getOutlineKey(area)))
    .map((area) => (names.has(area.name) ? { ...area, name: `${area.name} (${incomingSurveyName})` } : area));
  return [...local, ...added];
}

/** The added photos keep their own launch elevation, and the local ones never get it. */
function mergeTerrain(
  local: Terrain | undefined,
  incoming: Terrain | undefined,
  addedFingerprints: string[],
): Terrain | undefined {
  if (!incoming || addedFingerprints.length === 0) return local;
  const terrain = local ?? { name: incoming.name, grid: incoming.grid };
  const entries = addedFingerprints
    .map((fingerprint) => [fingerprint, getLaunchElevation(incoming, { fingerprint })] as const)
    .filter(([, elevation]) => elevation !== undefined && elevation !== terrain.launchElevation);
  if (entries.length === 0) return terrain;
  const launchElevationsByFingerprint = {
    ...terrain.launchElevationsByFingerprint,
    ...Object.fromEntries(entries),
  } as Record<string, number>;
  return { ...terrain, launchElevationsByFingerprint };
}

/** Adds the areas and the terrain that `local` lacks. It is idempotent. */
export function mergeMapSettings(
  local: Survey,
  incoming: Survey,
  addedFingerprints: string[],
): MapSettings | undefined {
  if (!incoming.mapSettings) return local.mapSettings;
  const { corrections, areas } = getMapSettings(local);
  const terrain = mergeTerrain(corrections.terrain, incoming.mapSettings.corrections.terrain, addedFingerprints);
  return {
    corrections: terrain === corrections.terrain ? corrections : { ...corrections, terrain },
    areas: mergeAreas(areas, incoming.mapSettings.areas, incoming.name),
  };
}
