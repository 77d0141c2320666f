import type { ReactNode } from 'react';
import { describeVideoLimit } from '../../survey/run-limits.ts';
import { formatTruncatedList } from '../common/format.ts';
import { showVideo } from '../state/selection.ts';
import { useSurvey } from '../state/use-survey.ts';

/** Names the videos whose people may be missing from the queue, so that an empty queue does not mislead. */
export function VideoLimits(): ReactNode {
  const videos = useSurvey((state) => state.videos);
  return [...Map.groupBy(videos, describeVideoLimit)].map(
    ([limit, group]) =>
      limit && (
        <p key={limit} className="wrapping">
          {formatTruncatedList(group.map(({ path }) => path))}: {limit}.{' '}
          <button onClick={() => showVideo(group[0]!.id)}>Open</button>
        </p>
      ),
  );
}
