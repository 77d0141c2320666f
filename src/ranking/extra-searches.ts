import { boxToRect, type Box } from '../core/geometry.ts';
import { createRectIndex } from '../core/spatial-index.ts';
import type { Detection } from '../detection/detections.ts';
import { computeIou } from '../detection/gcd.ts';
import type { Manifest } from '../detection/manifest.ts';
import { isConfident } from '../detection/resolution.ts';
import type { DetectionSettings } from '../detection/settings.ts';
import type { RunModel } from '../survey/survey.ts';
import { DEFAULT_THRESHOLD } from './combined-score.ts';

// The color and hot-spot searches use no model. Each adds a group with one class after those of the run's model.

const SEARCH_LABELS = {
  colorSearch: { group: 'color', groupLabel: 'Color matches', name: 'color-match', label: 'Color match' },
  hotSpotSearch: { group: 'heat', groupLabel: 'Hot spots', name: 'hot-spot', label: 'Hot spot' },
};
type SearchName = keyof typeof SEARCH_LABELS;
type SearchSettings = Pick<DetectionSettings, SearchName>;

function getEnabledSearches(settings: SearchSettings): SearchName[] {
  return (Object.keys(SEARCH_LABELS) as SearchName[]).filter((searchName) => settings[searchName]);
}

export const SEARCH_GROUP_NAMES = Object.values(SEARCH_LABELS).map(({ group }) => group);

/** Returns the groups and classes of a run of `manifest` with `settings`. */
export function getRunLabels(manifest: Manifest, settings: SearchSettings): Pick<RunModel, 'groups' | 'classes'> {
  const searches = getEnabledSearches(settings).map((searchName) => SEARCH_LABELS[searchName]);
  return {
    groups: manifest.groups.concat(
      searches.map(({ group, groupLabel }) => ({
        name: group,
        label: groupLabel,
        confidenceThreshold: DEFAULT_THRESHOLD.score,
      })),
    ),
    classes: [...manifest.classes, ...searches].map(({ name, label, group }) => ({ name, label, group })),
  };
}

export interface SearchRegion extends Box {
  score: number;
  /** The verifier may lower the score to this, and no further. */
  minScore?: number;
}

export interface SearchResult {
  regions: SearchRegion[];
  /** How many of them may become hits. */
  maxCount: number;
}

/** A patch may match several colors. */
const MIN_DUPLICATE_IOU = 0.25;

/** Returns a detection for each search's best regions, except within `detections` that are shown by default. */
export function selectSearchHits(
  results: Partial<Record<SearchName, SearchResult>>,
  detections: readonly Detection[],
  manifest: Manifest,
  settings: SearchSettings,
): (Detection & SearchRegion)[] {
  return getEnabledSearches(settings).flatMap((searchName, index) => {
    const { regions = [], maxCount = 0 } = results[searchName] ?? {};
    const findShown = createRectIndex(
      detections.filter((each) => isConfident(each, manifest)),
      boxToRect,
    );
    const selected: SearchRegion[] = [];
    for (const region of regions.toSorted((a, b) => (b.minScore ?? 0) - (a.minScore ?? 0) || b.score - a.score)) {
      if (selected.length >= maxCount) break;
      const isShown = findShown({ x: region.cx, y: region.cy, width: 0, height: 0 }).length > 0;
      if (!isShown && !selected.some((other) => computeIou(region, other) >= MIN_DUPLICATE_IOU)) selected.push(region);
    }
    return selected.map((region) => ({ ...region, classIndex: manifest.classes.length + index, alternatives: [] }));
  });
}
