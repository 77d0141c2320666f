import { Check, CircleHelp, MessageSquareText, X } from 'lucide-react';
import { memo, useMemo, useRef, useState, type ReactNode, type RefCallback } from 'react';
import type { SurveyObject } from '../../results/survey-objects.ts';
import type { Observation } from '../../survey/observations.ts';
import { formatScore } from '../common/format.ts';
import { scaleByTextSize } from '../common/text-size.ts';
import { useElementSize } from '../common/use-element-size.ts';
import { useListbox } from '../common/use-listbox.ts';
import { ObservationCrop } from './ObservationCrop.tsx';

interface CropGalleryProps {
  label: string;
  /** An object stands for its representative, so that a long queue need not be mapped at each review. */
  observations: readonly (Observation | SurveyObject)[];
  selectedId?: string;
  onSelect: (observation: Observation) => void;
  /** Lays the cells out as one horizontally scrolling row instead of a grid. */
  isStrip?: boolean;
  renderOverlay?: (index: number) => ReactNode;
  /** Receives the IDs of the observations whose cells are in the viewport. */
  onVisibleChange?: (ids: ReadonlySet<string>) => void;
}

const STRIP_CELL_SIZE = 92;
const MIN_GRID_CELL_SIZE = 150;
const CAPTION_HEIGHT = 20;
/** The fraction of a cell that must be in the viewport. It allows for a clipped caption. */
const MIN_VISIBLE_FRACTION = 0.85;
const STATUS_ICONS = { confirmed: <Check />, maybe: <CircleHelp />, rejected: <X /> };

function getObservation(item: Observation | SurveyObject): Observation {
  return 'observation' in item ? item.observation : item;
}

const CellContent = memo(function CellContent({ observation }: { observation: Observation }): ReactNode {
  const { label, reviewStatus, note } = observation;
  return (
    <>
      <ObservationCrop observation={observation} />
      <span className="gallery-caption">
        <span>{label}</span> {note && <MessageSquareText />} <span className="muted">{formatScore(observation)}</span>
      </span>
      {reviewStatus !== 'unreviewed' && (
        <span className="gallery-verdict">
          {STATUS_ICONS[reviewStatus]}
          <span className="visually-hidden">{reviewStatus}</span>
        </span>
      )}
    </>
  );
});

/** Returns a ref for cells, which reports the `data-id` of those that no ancestor or window edge clips. */
function useVisibilityTracking(onChange: CropGalleryProps['onVisibleChange']): RefCallback<HTMLElement> | undefined {
  return useMemo(() => {
    if (!onChange) return;
    const visibleIds = new Set<string>();
    const observer = new IntersectionObserver(
      (entries) => {
        for (const { target, intersectionRatio } of entries)
          visibleIds[intersectionRatio >= MIN_VISIBLE_FRACTION ? 'add' : 'delete']((target as HTMLElement).dataset.id!);
        onChange(new Set(visibleIds));
      },
      { threshold: MIN_VISIBLE_FRACTION },
    );
    return (cell: HTMLElement) => {
      observer.observe(cell);
      return () => {
        observer.unobserve(cell);
        if (visibleIds.delete(cell.dataset.id!)) onChange(new Set(visibleIds));
      };
    };
  }, [onChange]);
}

export function CropGallery(props: CropGalleryProps): ReactNode {
  const { label, observations, selectedId, onSelect, isStrip, renderOverlay, onVisibleChange } = props;
  const list = useRef<HTMLDivElement>(null);
  const { width } = useElementSize(list);
  const columnCount = isStrip ? 1 : Math.max(3, Math.floor(width / MIN_GRID_CELL_SIZE));
  const cellSize = isStrip || width === 0 ? STRIP_CELL_SIZE : Math.floor(width / columnCount);
  const [captionHeight] = useState(() => scaleByTextSize(CAPTION_HEIGHT));
  const rowHeight = cellSize + captionHeight;
  const selected = useMemo(
    () => (selectedId === undefined ? -1 : observations.findIndex((item) => getObservation(item).id === selectedId)),
    [observations, selectedId],
  );
  const { virtualizer, listProps, optionProps } = useListbox(list, {
    label,
    count: observations.length,
    selected,
    onSelect: (index) => onSelect(getObservation(observations[index]!)),
    perLine: columnCount,
    linePixels: isStrip ? cellSize : rowHeight,
    horizontal: isStrip,
  });

  const cellRef = useVisibilityTracking(onVisibleChange);

  const totalSize = virtualizer.getTotalSize();
  return (
    <div ref={list} className={isStrip ? 'gallery strip' : 'gallery'} {...listProps}>
      <div style={isStrip ? { width: totalSize, height: rowHeight } : { height: totalSize }}>
        {virtualizer.getVirtualItems().flatMap(({ index: row, start: offset }) =>
          observations
            .slice(row * columnCount, (row + 1) * columnCount)
            .map(getObservation)
            .map((observation, column) => (
              <div
                key={observation.id}
                ref={cellRef}
                data-id={observation.id}
                className="gallery-cell"
                data-verdict={observation.reviewStatus}
                style={{ width: cellSize, left: isStrip ? offset : column * cellSize, top: isStrip ? 0 : offset }}
                {...optionProps(row * columnCount + column)}
              >
                <CellContent observation={observation} />
                {renderOverlay?.(row * columnCount + column)}
              </div>
            )),
        )}
      </div>
    </div>
  );
}
