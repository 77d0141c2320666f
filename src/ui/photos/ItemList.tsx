import { CircleAlert, CircleSlash, Clock, Film } from 'lucide-react';
import { memo, useMemo, useRef, useState, type ReactNode } from 'react';
import { getCountedObservations } from '../../results/survey-results.ts';
import { describeRunLimit } from '../../survey/run-limits.ts';
import { getObservations } from '../../survey/observations.ts';
import type { DetectionFilter, Photo, Video } from '../../survey/survey.ts';
import { FilePath } from '../common/FilePath.tsx';
import { formatCount } from '../common/format.ts';
import { scaleByTextSize } from '../common/text-size.ts';
import { useListbox } from '../common/use-listbox.ts';
import { useObjectUrl } from '../common/use-object-url.ts';
import { selectPhoto, showVideo } from '../state/selection.ts';
import { useQueue } from '../state/session.ts';
import { usePreview, useSurvey } from '../state/use-survey.ts';

const ROW_PIXELS = 56;
const ICONS = { waiting: Clock, done: Clock, failed: CircleAlert, cancelled: CircleSlash };

const LIST_FILTERS: Record<string, (photo: Photo, filter: DetectionFilter) => boolean> = {
  'All photos': () => true,
  'With detections': (photo, filter) => getCountedObservations(photo, filter).length > 0,
  'With confirmed finds': (photo, filter) =>
    getObservations(photo, filter.confidenceThresholds).some(({ reviewStatus }) => reviewStatus === 'confirmed'),
  'Not done': ({ state }) => state !== 'done',
  Failed: ({ state }) => state === 'failed',
};

function useStateText(photo: Photo, filter: DetectionFilter): string {
  const fraction = useQueue(({ runningJobs }) => runningJobs[photo.id]?.progress?.fraction);
  if (photo.state === 'failed') return `Failed: ${photo.error?.message}`;
  if (photo.state === 'cancelled') return 'Not run';
  if (photo.state === 'waiting')
    return fraction === undefined ? 'Waiting' : `Searching, ${Math.floor(100 * fraction)}%`;
  const count = getCountedObservations(photo, filter).length;
  const limit = photo.run && describeRunLimit(photo.run);
  if (!limit) return `Done, ${formatCount(count, 'detection')}`;
  return `${count > 0 ? formatCount(count, 'detection') : 'Done'}, but ${limit}`;
}

const PhotoRow = memo(function PhotoRow({ photo, filter }: { photo: Photo; filter: DetectionFilter }): ReactNode {
  const url = useObjectUrl(usePreview(photo));
  const Icon = ICONS[photo.state];
  return (
    <>
      <span className="item-thumbnail">{url ? <img src={url} alt="" decoding="async" /> : !photo.run && <Icon />}</span>
      <FilePath path={photo.path} />
      <small className={photo.state === 'failed' ? 'failed' : 'muted'}>{useStateText(photo, filter)}</small>
    </>
  );
});

function PhotoList({ photos, selectedId }: { photos: Photo[]; selectedId?: string }): ReactNode {
  const filter = useSurvey((state) => state.survey!.filter);
  const [rowHeight] = useState(() => scaleByTextSize(ROW_PIXELS));
  const list = useRef<HTMLDivElement>(null);
  const { virtualizer, listProps, optionProps } = useListbox(list, {
    label: 'Photos of the survey',
    count: photos.length,
    selected: photos.findIndex(({ id }) => id === selectedId),
    onSelect: (index) => selectPhoto(photos[index]!.id),
    linePixels: rowHeight,
  });
  return (
    <div ref={list} className="item-rows" {...listProps}>
      <div style={{ height: virtualizer.getTotalSize() }}>
        {virtualizer.getVirtualItems().map(({ index, start }) => {
          const photo = photos[index]!;
          return (
            <div key={photo.id} className="item-row" style={{ top: start, height: rowHeight }} {...optionProps(index)}>
              <PhotoRow photo={photo} filter={filter} />
            </div>
          );
        })}
      </div>
    </div>
  );
}

function VideoList({ videos }: { videos: Video[] }): ReactNode {
  return (
    <div className="item-videos" role="group" aria-label="Videos of the survey">
      {videos.map(({ id, path }) => (
        <button key={id} className="plain" onClick={() => showVideo(id)}>
          <Film /> <FilePath path={path} />
        </button>
      ))}
    </div>
  );
}

export function ItemList({ selectedId }: { selectedId?: string }): ReactNode {
  const photos = useSurvey((state) => state.photos);
  const videos = useSurvey((state) => state.videos);
  const filter = useSurvey((state) => state.survey!.filter);
  const [filterName, setFilterName] = useState('All photos');
  const listedPhotos = useMemo(
    () => photos.filter((photo) => LIST_FILTERS[filterName]!(photo, filter)),
    [photos, filter, filterName],
  );
  return (
    <nav className="item-list" aria-label="Files">
      <div className="toolbar">
        <select aria-label="List" value={filterName} onChange={({ target }) => setFilterName(target.value)}>
          {Object.keys(LIST_FILTERS).map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <span className="muted">{listedPhotos.length.toLocaleString()}</span>
      </div>
      {listedPhotos.length > 0 ? (
        <PhotoList photos={listedPhotos} selectedId={selectedId} />
      ) : (
        <p className="item-rows item-placeholder muted">
          {photos.length > 0 ? 'No photo is in this list. Choose “All photos”.' : 'No photos yet.'}
        </p>
      )}
      {videos.length > 0 && <VideoList videos={videos} />}
    </nav>
  );
}
