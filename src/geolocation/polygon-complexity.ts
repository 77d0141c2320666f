import type { Area } from '../survey/map-settings.ts';

type Edge = [x1: number, y1: number, x2: number, y2: number];

const MAX_INTERSECTION_COUNT = 1000;
/** Bounds the edge pairs whose latitude ranges overlap, which is also the cost of clipping or filling the polygon. */
const MAX_EDGE_PAIR_COUNT = 2e7;

/** Returns whether the end points of the second edge are on opposite sides of the first edge's line. */
function separatesEndPoints([x1, y1, x2, y2]: Edge, [x3, y3, x4, y4]: Edge): boolean {
  return ((x2 - x1) * (y3 - y1) - (y2 - y1) * (x3 - x1)) * ((x2 - x1) * (y4 - y1) - (y2 - y1) * (x4 - x1)) < 0;
}

/** Returns whether measuring or drawing `polygons` would take quadratic time. It exits as soon as a limit is passed. */
export function isPolygonTooComplex(polygons: Area['polygons']): boolean {
  const edges = polygons
    .flat()
    .flatMap((ring) =>
      ring.slice(1).map((end, index) => [ring[index]!, end].sort((a, b) => a[1] - b[1]).flat() as Edge),
    )
    .sort((a, b) => a[1] - b[1]);
  let [pairCount, intersectionCount] = [0, 0];
  for (const [index, edge] of edges.entries()) {
    for (let next = index + 1; next < edges.length && edges[next]![1] < edge[3]; next++, pairCount++)
      if (separatesEndPoints(edge, edges[next]!) && separatesEndPoints(edges[next]!, edge)) intersectionCount++;
    if (pairCount > MAX_EDGE_PAIR_COUNT || intersectionCount > MAX_INTERSECTION_COUNT) return true;
  }
  return false;
}
