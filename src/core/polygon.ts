import {
  areaD,
  areaPathsD,
  booleanOpDWithPolyTree,
  ClipType,
  EndType,
  FillRule,
  inflatePathsD,
  JoinType,
  PolyTreeD,
  ramerDouglasPeuckerPathsD,
  unionD,
  type PolyPathD,
} from 'clipper2-ts';
import type { Point } from './geometry.ts';

/** For each part, its exterior ring and then its holes. Rings are closed. */
export type Polygons = Point[][][];

const CLIPPER_DECIMALS = 4;
const CLIP_TYPES = { intersection: ClipType.Intersection, difference: ClipType.Difference };

/** Returns the rings of the union of `polygons`. Their rings may self-intersect, and they may overlap. */
export function mergePolygons(polygons: Polygons): Point[][] {
  const rings = polygons.flatMap((polygon) => unionD(polygon, [], FillRule.EvenOdd, CLIPPER_DECIMALS));
  return polygons.length > 1 ? unionD(rings, [], FillRule.NonZero, CLIPPER_DECIMALS) : rings;
}

/** Returns the area of the union of `polygons`. */
export function computePolygonArea(polygons: Polygons): number {
  return areaPathsD(mergePolygons(polygons));
}

/** Returns the area of simple polygons that do not overlap, as those of `clipRings`. */
export function computeNestedArea(polygons: Polygons): number {
  return polygons
    .flatMap((rings) => rings.map((ring, index) => (index ? -1 : 1) * Math.abs(areaD(ring))))
    .reduce((sum, area) => sum + area, 0);
}

/** Clips two sets of rings, each under the even-odd rule. */
export function clipRings(operation: keyof typeof CLIP_TYPES, subject: Point[][], clip: Point[][]): Polygons {
  const tree = new PolyTreeD();
  booleanOpDWithPolyTree(CLIP_TYPES[operation], subject, clip, tree, FillRule.EvenOdd, CLIPPER_DECIMALS);
  const listChildren = (node: PolyPathD): PolyPathD[] =>
    Array.from({ length: node.count }, (_, index) => node.child(index));
  const closeRing = ({ poly }: PolyPathD): Point[] => [...poly!, poly![0]!].map(({ x, y }) => ({ x, y }));
  const listPolygons = (parent: PolyPathD): Polygons =>
    listChildren(parent).flatMap((exterior) => {
      const holes = listChildren(exterior);
      return [[exterior, ...holes].map(closeRing), ...holes.flatMap(listPolygons)];
    });
  return listPolygons(tree);
}

/** Returns rings with few vertices that contain `polygons`, and exceed them by about `margin`. */
export function generalizePolygons(polygons: Polygons, margin: number): Point[][] {
  const inflated = inflatePathsD(mergePolygons(polygons), margin, JoinType.Miter, EndType.Polygon, 2, CLIPPER_DECIMALS);
  return unionD(ramerDouglasPeuckerPathsD(inflated, 0.99 * margin), [], FillRule.Positive, CLIPPER_DECIMALS);
}

/** Returns the boundaries of the nonzero `cells` of a row-major grid, in cell units, with a vertex only at each corner. */
export function traceCellOutlines(cells: Uint8Array, columnCount: number): Point[][] {
  // Bit d of a vertex marks an edge that leaves it east, south, west or north, with a set cell on its right.
  const stride = columnCount + 1;
  const steps = [1, stride, -1, -stride];
  const edges = new Uint8Array(stride * (cells.length / columnCount + 1));
  for (let index = 0; index < cells.length; index++) {
    if (!cells[index]) continue;
    const column = index % columnCount;
    const vertex = index + (index - column) / columnCount;
    if (index < columnCount || !cells[index - columnCount]) edges[vertex]! |= 1;
    if (column === columnCount - 1 || !cells[index + 1]) edges[vertex + 1]! |= 2;
    if (index + columnCount >= cells.length || !cells[index + columnCount]) edges[vertex + stride + 1]! |= 4;
    if (column === 0 || !cells[index - 1]) edges[vertex + stride]! |= 8;
  }
  const rings: Point[][] = [];
  for (let start = 0; start < edges.length; start++) {
    if (!edges[start]) continue;
    const ring: Point[] = [];
    // The first vertex of a ring in row-major order is a corner that no other remaining ring shares.
    let [vertex, direction] = [start, -1];
    do {
      // Turning right where two cells touch diagonally keeps them in separate rings.
      const rightTurn = (direction + 1) % 4;
      const next = edges[vertex]! & (1 << rightTurn) ? rightTurn : 31 - Math.clz32(edges[vertex]!);
      if (next !== direction) ring.push({ x: vertex % stride, y: Math.floor(vertex / stride) });
      edges[vertex]! &= ~(1 << next);
      [vertex, direction] = [vertex + steps[next]!, next];
    } while (vertex !== start);
    rings.push(ring);
  }
  return rings;
}
