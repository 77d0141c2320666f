import { useState } from 'react';
import { pinObjects } from '../../results/review-queue.ts';
import type { SurveyObject } from '../../results/survey-objects.ts';

interface QueueOrder {
  objects: readonly SurveyObject[];
  /** The index that follows the pinned objects. If the selected object has left the queue, it is its successor's. */
  successorIndex: number;
}

/**
 * Returns the display order of `rankedObjects`. When they change, the objects up to the selected one keep their
 * positions, as do those up to the last of `frozenObservationIds`, and the rest follow the new ranking. A new
 * `resetKey` unpins all. `findObject` returns an object's current version.
 */
export function useQueueOrder(
  rankedObjects: readonly SurveyObject[],
  selectedId: string | undefined,
  frozenObservationIds: ReadonlySet<string> | undefined,
  resetKey: string,
  findObject: (id: string) => SurveyObject | undefined,
): QueueOrder {
  const [state, setState] = useState({ rankedObjects, resetKey, objects: rankedObjects, successorIndex: 0 });
  if (state.rankedObjects === rankedObjects && state.resetKey === resetKey) return state;

  const getPreviousIds = (count: number): string[] => state.objects.slice(0, count).map(({ id }) => id);
  const isReset = state.resetKey !== resetKey;
  const selectedIndex = isReset ? -1 : state.objects.findIndex(({ id }) => id === selectedId);
  const lastFrozenIndex = frozenObservationIds
    ? state.objects.findLastIndex(({ observation }) => frozenObservationIds.has(observation.id))
    : -1;
  const objects = pinObjects(
    rankedObjects,
    isReset ? [] : getPreviousIds(Math.max(selectedIndex, lastFrozenIndex) + 1).flatMap((id) => findObject(id) ?? []),
  );
  const precedingIds = new Set(getPreviousIds(selectedIndex + 1));
  const successorIndex = Math.max(
    0,
    objects.findIndex(({ id }) => !precedingIds.has(id)),
  );
  const next = { rankedObjects, resetKey, objects, successorIndex };
  setState(next);
  return next;
}
