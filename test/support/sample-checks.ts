import assert from 'node:assert/strict';
import Papa from 'papaparse';
import { MAPPING_AREAS } from '../../scripts/samples/mapping.ts';
import { getSearchLocation, SEARCH_OBJECTS } from '../../scripts/samples/search.ts';
import { TRAFFIC_MOVEMENTS } from '../../scripts/samples/traffic.ts';
import { computeOffsetMeters } from '../../src/geo/ellipsoid.ts';

const MAX_POSITION_ERROR_METERS = 1.5;

/** Asserts that the GPX export has exactly one Person waypoint at each drawn person. */
export function checkSearchWaypoints(gpx: string): void {
  const waypoints = [...gpx.matchAll(/<wpt lat="(.+?)" lon="(.+?)"><name>Person/g)].map((match) => ({
    latitude: Number(match[1]),
    longitude: Number(match[2]),
  }));
  for (const person of SEARCH_OBJECTS.filter(({ kind }) => kind === 'person')) {
    const offsets = waypoints.map((waypoint) => computeOffsetMeters(getSearchLocation(person), waypoint));
    const matches = offsets.filter(({ x, y }) => Math.hypot(x, y) < MAX_POSITION_ERROR_METERS);
    assert.equal(matches.length, 1, `waypoints near the person at ${person.x}, ${person.y}`);
  }
}

/** Asserts that each area's count in the CSV export is within 1 of its drawn cars. */
export function checkAreaCounts(csv: string): void {
  const rows = Papa.parse<Record<string, string>>(csv, { header: true }).data;
  for (const { name, cars } of MAPPING_AREAS) {
    const count = Number(rows.find((row) => row.name === name)?.finds);
    assert.ok(Math.abs(count - cars.length) <= 1, `${name} has ${count} finds and ${cars.length} drawn cars`);
  }
}

/** Asserts that the study's table of movements, given as its `innerText`, equals the drawn trips. */
export function checkMovementCounts(tableText: string): void {
  const rows = tableText.split('\n').map((line) => line.split('\t'));
  const countedMovements = rows
    .filter(([, turn]) => /^(Left|Through|Right|U-turn)$/.test(turn ?? ''))
    .flatMap((row) => Array<string>(Number(row.at(-3))).fill(`${row[0]} ${row[2]}`));
  assert.deepEqual(countedMovements.sort(), TRAFFIC_MOVEMENTS.map((arms) => arms.join(' ')).sort());
}
