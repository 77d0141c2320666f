import type { Point } from '../core/geometry.ts';
import type { MapProjection } from '../geo/map-projection.ts';
import { formatObjectName } from '../survey/object-links.ts';
import { computeClarity, getObjectId, type PhotoObservation } from '../survey/observations.ts';
import { joinNotes } from '../survey/reviews.ts';
import type { GeoPosition } from './positions.ts';

export interface LocatedObservation extends PhotoObservation {
  position: GeoPosition;
}

/** One object on the ground. `observation` is the clearest one, and `position` has the smallest radius. */
export interface UniqueObject extends LocatedObservation {
  /** `id` and `name` are permanent once its observations are linked. See survey/object-links.ts. */
  id: string;
  name: string;
  /** The names of the objects that were merged into it. */
  aliases: string[];
  /** In the survey's `MapProjection`. */
  point: Point;
  /** Sorted by descending clarity. */
  observations: LocatedObservation[];
  /** The names of the areas that contain it. */
  areaNames: string[];
}

export function createUniqueObject(members: LocatedObservation[], projection: MapProjection): UniqueObject {
  const { photo, observation } = members.sort((a, b) => computeClarity(b) - computeClarity(a))[0]!;
  const { position } = members.reduce((best, each) =>
    (each.position.errorRadius ?? Infinity) < (best.position.errorRadius ?? Infinity) ? each : best,
  );
  const [name = formatObjectName({ photo, observation }), ...aliases] =
    observation.link?.identities.map((identity) => identity.name) ?? [];
  return {
    id: getObjectId(observation),
    name,
    aliases,
    photo,
    observation,
    position,
    point: projection.projectLocation(position),
    observations: members,
    areaNames: [],
  };
}

/** Returns the object's name, followed by its class if that differs, its aliases, and a drone-position warning. */
export function getObjectTitle({ name, aliases, observation: { label }, position }: UniqueObject): string {
  const qualifiers = [
    !name.startsWith(`${label} `) && label,
    aliases.length > 0 && `also ${aliases.join(', ')}`,
    position.source === 'drone' && 'drone position',
  ].filter(Boolean);
  return qualifiers.length > 0 ? `${name} (${qualifiers.join('; ')})` : name;
}

export function getObjectNotes({ observations }: UniqueObject): string {
  return joinNotes(observations.map(({ observation }) => observation.note));
}
