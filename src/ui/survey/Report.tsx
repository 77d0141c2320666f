import { Dialog } from 'radix-ui';
import { memo, useEffect, useState, type ReactNode } from 'react';
import { buildReport, type ReportContents, type ReportEntry } from '../../results/report.ts';
import { joinNotes } from '../../survey/reviews.ts';
import { describeRunLimit, describeVideoLimit } from '../../survey/run-limits.ts';
import { getPhotoStatus, type Survey, type Video } from '../../survey/survey.ts';
import { formatCount, formatScore } from '../common/format.ts';
import { runTask } from '../common/toasts.ts';
import { useObjectUrl } from '../common/use-object-url.ts';
import { useSession } from '../state/session.ts';
import { usePreview } from '../state/use-survey.ts';
import { ObjectName } from './ObjectName.tsx';
import { ObservationPosition } from './ObjectPosition.tsx';
import { ObservationCrop } from './ObservationCrop.tsx';
import { PrintablePage } from './PrintablePage.tsx';

/** The number of entries that are mounted in one task. */
const RENDER_BATCH_SIZE = 10;

const ReportItem = memo(function ReportItem({ photo, object: { observation, observations } }: ReportEntry): ReactNode {
  const preview = useObjectUrl(usePreview(photo));
  const { score, cx, cy } = observation;
  const note = joinNotes(observations.map((each) => each.note));
  const {
    size: { width, height },
    georeference,
  } = photo.run!;
  const capturedAt = photo.frame && georeference?.kind === 'camera' && georeference.capturedAt;
  return (
    <li className="report-find">
      <ObservationCrop observation={observation} />
      <svg viewBox={`0 0 ${width} ${height}`} role="img" aria-label="Where it is in the photo">
        <image href={preview} width={width} height={height} />
        <circle cx={cx} cy={cy} r={Math.max(width, height) / 20} />
      </svg>
      <div>
        <h4>
          <ObjectName observation={observation} />
        </h4>
        <p>{score === undefined ? 'Added in review' : `Confidence ${formatScore(observation)}`}</p>
        <p>
          {photo.path}
          {capturedAt && `, ${capturedAt.replace('T', ' ')}`}, at pixel {Math.round(cx)}, {Math.round(cy)}
          {observations.length > 1 && `, and ${formatCount(observations.length - 1, 'other sighting')}`}
        </p>
        <ObservationPosition photo={photo} observation={observation} />
        {note && <p className="report-note">{note}</p>}
      </div>
    </li>
  );
});

function ReportSummary({
  photoCount,
  unprocessedPhotos,
  reviewCounts,
  runDescriptions,
  groupThresholds,
  hiddenLabels,
  videos,
}: ReportContents & { videos: Video[] }): ReactNode {
  const rows = {
    'Photos searched':
      photoCount > 0 && `${(photoCount - unprocessedPhotos.length).toLocaleString()} of ${photoCount.toLocaleString()}`,
    Videos: videos.map((video) => `${video.path}: ${describeVideoLimit(video) ?? 'searched'}`).join('; '),
    Review: `${reviewCounts.confirmed} confirmed, ${reviewCounts.maybe} maybe, ${reviewCounts.rejected} rejected, ${reviewCounts.unreviewed} not reviewed`,
    'Model and detail': runDescriptions.join('; '),
    'Confidence from': groupThresholds
      .map(({ label, thresholds }) => `${label} ${thresholds.map((score) => formatScore({ score })).join(' or ')}`)
      .join(', '),
    'Hidden from review': hiddenLabels.join(', '),
  };
  return (
    <table>
      <tbody>
        {Object.entries(rows)
          .filter(([, value]) => value)
          .map(([name, value]) => (
            <tr key={name}>
              <th scope="row">{name}</th>
              <td>{value}</td>
            </tr>
          ))}
      </tbody>
    </table>
  );
}

interface ReportSnapshot {
  survey: Survey;
  contents: ReportContents;
  videos: Video[];
  createdAt: Date;
}

/** Shows a snapshot of the survey, taken once its observations are linked. */
export function ReportDialog({ onClose }: { onClose: () => void }): ReactNode {
  const { store, objectLinker } = useSession();
  const [snapshot, setSnapshot] = useState<ReportSnapshot>();
  useEffect(() => {
    void runTask('Preparing the report', async () => {
      await objectLinker.updateLinks();
      const { survey, photos, videos } = store.state.getState();
      if (survey) setSnapshot({ survey, videos, contents: buildReport(survey, photos), createdAt: new Date() });
    });
  }, [store, objectLinker]);
  return snapshot && <ReportContent {...snapshot} onClose={onClose} />;
}

function ReportContent({
  survey,
  contents,
  videos,
  createdAt,
  onClose,
}: ReportSnapshot & { onClose: () => void }): ReactNode {
  const { confirmedEntries, maybeEntries, unprocessedPhotos } = contents;
  const [mountedCount, setMountedCount] = useState(0);
  const isComplete = mountedCount >= Math.max(confirmedEntries.length, maybeEntries.length);
  useEffect(() => {
    if (isComplete) return;
    const timer = setTimeout(() => setMountedCount(mountedCount + RENDER_BATCH_SIZE));
    return () => clearTimeout(timer);
  }, [mountedCount, isComplete]);
  const renderEntries = (entries: ReportEntry[]): ReactNode => (
    <ol>
      {entries.slice(0, mountedCount).map((entry) => (
        <ReportItem key={entry.object.id} {...entry} />
      ))}
    </ol>
  );

  return (
    <Dialog.Root open onOpenChange={onClose}>
      <PrintablePage title={survey.name} isReady={isComplete}>
        <p className="muted">
          Speck report, {createdAt.toLocaleString(undefined, { dateStyle: 'long', timeStyle: 'long' })}
        </p>
        <ReportSummary {...contents} videos={videos} />
        <p className="notice">
          This report lists what was found. It cannot show that nobody or nothing else is there: the model misses
          objects, and sees only what the photos show.
        </p>
        <h3>{formatCount(confirmedEntries.length, 'confirmed find')}</h3>
        {confirmedEntries.length > 1 && (
          <p className="muted">
            An object that moved, or whose photos have no position, is listed once for each photo.
          </p>
        )}
        {renderEntries(confirmedEntries)}
        {maybeEntries.length > 0 && <h3>{formatCount(maybeEntries.length, 'find')} for a second look</h3>}
        {renderEntries(maybeEntries)}
        {unprocessedPhotos.length > 0 && <h3>{formatCount(unprocessedPhotos.length, 'photo')} not searched</h3>}
        <ul>
          {unprocessedPhotos.map((photo) => (
            <li key={photo.id}>
              {photo.path}: {photo.run ? describeRunLimit(photo.run) : getPhotoStatus(photo)}. {photo.error?.message}
            </li>
          ))}
        </ul>
      </PrintablePage>
    </Dialog.Root>
  );
}
