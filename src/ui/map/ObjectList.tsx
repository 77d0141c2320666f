import { Check } from 'lucide-react';
import { memo, useMemo, useRef, useState, type ReactNode } from 'react';
import type { UniqueObject } from '../../geolocation/unique-objects.ts';
import { formatCount, formatRadius, formatScore } from '../common/format.ts';
import { scaleByTextSize } from '../common/text-size.ts';
import { useElementSize } from '../common/use-element-size.ts';
import { useListbox } from '../common/use-listbox.ts';
import { ObjectName } from '../survey/ObjectName.tsx';
import { ObservationCrop } from '../survey/ObservationCrop.tsx';

interface ObjectListProps {
  objects: readonly UniqueObject[];
  selected?: UniqueObject;
  onSelect: (object: UniqueObject) => void;
}

const ROW_SIZE = { width: 200, height: 64 };

const ObjectRow = memo(function ObjectRow({
  object: { observation, observations, position },
}: {
  object: UniqueObject;
}): ReactNode {
  return (
    <>
      <ObservationCrop observation={observation} />
      <span className="find-name">
        <span className="item-name">
          <ObjectName observation={observation} />
        </span>
        {observation.reviewStatus === 'confirmed' && <Check role="img" aria-label="confirmed" aria-hidden={false} />}
        <span className="muted">{formatScore(observation)}</span>
      </span>
      <small className="muted">
        {position.source === 'drone' ? 'Drone position' : formatRadius(position.errorRadius!)}
        {observations.length > 1 && `, in ${formatCount(observations.length, 'photo')}`}
      </small>
    </>
  );
});

function ObjectRows({ objects, selected, onSelect }: ObjectListProps): ReactNode {
  const [rowSize] = useState(() => ({
    width: scaleByTextSize(ROW_SIZE.width),
    height: scaleByTextSize(ROW_SIZE.height),
  }));
  const list = useRef<HTMLDivElement>(null);
  const { width, height } = useElementSize(list);
  // The narrow layout has a horizontal list below the map.
  const horizontal = width > 0 && height < 2 * rowSize.height;
  const { virtualizer, listProps, optionProps } = useListbox(list, {
    label: 'Finds',
    count: objects.length,
    selected: useMemo(() => objects.indexOf(selected!), [objects, selected]),
    onSelect: (index) => onSelect(objects[index]!),
    linePixels: horizontal ? rowSize.width : rowSize.height,
    horizontal,
  });
  return (
    <div ref={list} className="item-rows" {...listProps}>
      <div style={{ height: rowSize.height, [horizontal ? 'width' : 'height']: virtualizer.getTotalSize() }}>
        {virtualizer.getVirtualItems().map(({ index, start }) => (
          <div
            key={objects[index]!.observation.id}
            className="item-row find-row"
            style={horizontal ? { left: start, ...rowSize } : { top: start, height: rowSize.height }}
            {...optionProps(index)}
          >
            <ObjectRow object={objects[index]!} />
          </div>
        ))}
      </div>
    </div>
  );
}

export function ObjectList(props: ObjectListProps): ReactNode {
  const { length } = props.objects;
  return (
    <section className="item-list find-list" aria-label="List of finds">
      <div className="toolbar">
        <h2>{formatCount(length, 'find')}</h2>
        <span className="muted">Best first</span>
      </div>
      {length > 0 ? (
        <ObjectRows {...props} />
      ) : (
        <p className="muted find-none">
          None at these settings. The model can miss objects, so lower the confidence and look over the pictures.
        </p>
      )}
    </section>
  );
}
