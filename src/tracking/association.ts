import munkres from 'munkres';
import { lerp, type Box } from '../core/geometry.ts';
import { computeSquaredGcd } from '../detection/gcd.ts';

/** The cost of matching `detected` to `predicted`, whose center has `variance`. A cost of 1 or more is no match. */
export type CostFunction = (predicted: Box, variance: number, detected: Box) => number;

/** The maximum Gaussian Combined Distance of a match. Two equal boxes that touch have a distance of 1. */
const MAX_MATCH_DISTANCE = 0.6;
/** The weight of the prediction's variance, relative to the variance of the box itself. */
const PREDICTION_VARIANCE_WEIGHT = 3;

function computeDeviationScale(variance: number): number {
  return Math.sqrt(1 + 4 * PREDICTION_VARIANCE_WEIGHT * variance);
}

/**
 * Returns `detected`, moved toward `predicted`. GCD models a box as a Gaussian with a deviation of half its side, and
 * adding `variance` to that Gaussian is equivalent to this move.
 */
export function adjustForUncertainty(predicted: Box, variance: number, detected: Box): Box {
  const fraction = 1 / computeDeviationScale(variance);
  const [cx, cy] = [lerp(predicted.cx, detected.cx, fraction), lerp(predicted.cy, detected.cy, fraction)];
  return { cx, cy, w: detected.w, h: detected.h };
}

export const computeGcdCost: CostFunction = (predicted, variance, detected) =>
  Math.sqrt(computeSquaredGcd(predicted, adjustForUncertainty(predicted, variance, detected))) / MAX_MATCH_DISTANCE;

/** Returns the maximum distance between the centers of a match, in sides of the predicted box. */
export function computeGatingRadius(variance: number): number {
  return Math.SQRT2 * MAX_MATCH_DISTANCE * computeDeviationScale(variance);
}

/** An edge of the bipartite graph, with a cost below 1. */
export interface AssignmentCandidate<Row, Column> {
  row: Row;
  column: Column;
  cost: number;
}

function findConnectedComponents<Edge extends AssignmentCandidate<unknown, unknown>>(edges: readonly Edge[]): Edge[][] {
  const byRow = Map.groupBy(edges, ({ row }) => row);
  const byColumn = Map.groupBy(edges, ({ column }) => column);
  const unvisited = new Set(edges);
  return edges.flatMap((seed) => {
    if (!unvisited.delete(seed)) return [];
    const component = [seed];
    for (const { row, column } of component)
      component.push(...[...byRow.get(row)!, ...byColumn.get(column)!].filter((edge) => unvisited.delete(edge)));
    return [component];
  });
}

/** Hungarian matching over `candidates`; an unmatched row costs 1. */
export function solveLinearAssignment<Row, Column>(
  candidates: readonly AssignmentCandidate<Row, Column>[],
): AssignmentCandidate<Row, Column>[] {
  return findConnectedComponents(candidates).flatMap((component) => {
    if (component.length === 1) return component;
    const columns = [...new Set(component.map(({ column }) => column))];
    const matrix = [...Map.groupBy(component, ({ row }) => row).values()].map((edges) =>
      columns.map((column) => edges.find((edge) => edge.column === column)),
    );
    const costs = matrix.map((row) => row.map((edge) => edge?.cost ?? 1));
    return munkres(costs).flatMap(([row, column]) => matrix[row]![column] ?? []);
  });
}
