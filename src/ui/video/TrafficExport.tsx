import { Download } from 'lucide-react';
import { DropdownMenu as Menu } from 'radix-ui';
import { useState, type ReactNode } from 'react';
import type { SurveySession } from '../../app/survey-session.ts';
import { renderAnnotatedVideo } from '../../app/video-run.ts';
import { getFileName, sanitizeFileName, splitExtension } from '../../core/paths.ts';
import type { TrafficCounts } from '../../counting/counts.ts';
import type { ExportFile } from '../../export/format.ts';
import { packFiles, type TaskOptions } from '../../export/pack.ts';
import { generateMotLines } from '../../export/traffic/mot.ts';
import {
  formatCountsCsv,
  formatCrossingsCsv,
  formatTurningMovementsCsv,
  type VideoCounts,
} from '../../export/traffic/tables.ts';
import type { VideoInfo } from '../../tracking/tracking-result.ts';
import { getLabelColor } from '../common/colors.ts';
import { downloadBlob } from '../common/download.ts';
import { formatInterval } from '../common/format.ts';
import { MenuOption } from '../common/MenuOption.tsx';
import { runTask } from '../common/toasts.ts';
import { countAllVideos } from '../state/all-videos.ts';
import { useSession } from '../state/session.ts';
import { useSurvey } from '../state/use-survey.ts';

interface TrafficExportProps {
  video: VideoCounts;
  intervalSeconds: number;
  file?: File;
  info: VideoInfo;
}

interface TrafficFormat {
  label: string;
  /** Appended to the video's name to form the file name. */
  fileSuffix: string;
  isAvailable: boolean;
  createChunks(videos: VideoCounts[], options: TaskOptions): ExportFile['chunks'] | Promise<ExportFile['chunks']>;
  /** Whether one file can contain several videos. */
  supportsMultipleVideos?: boolean;
}

function listFormats(
  { video, intervalSeconds, file, info }: TrafficExportProps,
  trafficCounts: TrafficCounts,
): TrafficFormat[] {
  const gates = trafficCounts.zoneCounts.filter(({ zone }) => zone.kind === 'gate');
  const colors = new Map(trafficCounts.trackingResult.model.classes.map(({ label }) => [label, getLabelColor(label)]));
  return [
    {
      label: 'Counts (CSV)',
      fileSuffix: 'counts.csv',
      isAvailable: trafficCounts.zoneCounts.length > 0,
      createChunks: (videos) => [formatCountsCsv(videos, intervalSeconds)],
      supportsMultipleVideos: true,
    },
    {
      label: 'Turning movements (CSV)',
      fileSuffix: 'turns.csv',
      isAvailable: gates.length > 1,
      createChunks: (videos) => [formatTurningMovementsCsv(videos, intervalSeconds)],
      supportsMultipleVideos: true,
    },
    {
      label: 'Crossings (CSV)',
      fileSuffix: 'crossings.csv',
      isAvailable: trafficCounts.zoneCounts.length > 0,
      createChunks: () => [formatCrossingsCsv(video.path, trafficCounts)],
    },
    {
      label: 'Tracks (MOT)',
      fileSuffix: 'tracks.txt',
      isAvailable: true,
      createChunks: () => generateMotLines(trafficCounts, info.frameRate),
    },
    {
      label: 'Annotated video (MP4)',
      fileSuffix: 'annotated.mp4',
      isAvailable: file !== undefined,
      createChunks: async (_, options) => [await renderAnnotatedVideo(file!, { trafficCounts, colors }, options)],
    },
  ];
}

/** Exports `singleVideo`, or every video of the survey if it is undefined. */
function exportFormat(
  session: SurveySession,
  { label, fileSuffix, createChunks }: TrafficFormat,
  singleVideo: VideoCounts | undefined,
): Promise<void> {
  const stem = sanitizeFileName(
    singleVideo ? splitExtension(getFileName(singleVideo.path))[0] : session.store.state.getState().survey!.name,
  );
  return runTask(`Exporting ${label}`, async (options) => {
    const videos = singleVideo ? [singleVideo] : await countAllVideos(session, options);
    const path = `${stem} ${videos.every(({ trafficCounts }) => trafficCounts?.trackingResult.isComplete) ? '' : 'unfinished '}${fileSuffix}`;
    downloadBlob(await packFiles([{ path, chunks: await createChunks(videos, options) }], path, options), path);
  });
}

export function TrafficExport(props: TrafficExportProps): ReactNode {
  const session = useSession();
  const { video, intervalSeconds } = props;
  const { trafficCounts } = video;
  const videoCount = useSurvey(({ videos }) => videos.length);
  const [isAllChecked, setIsAllChecked] = useState(false);
  const exportsAllVideos = isAllChecked && videoCount > 1;
  return (
    <Menu.Root modal={false}>
      <Menu.Trigger className="primary" disabled={!trafficCounts}>
        <Download /> Export
      </Menu.Trigger>
      {trafficCounts && (
        <Menu.Content className="menu export-menu" align="end" sideOffset={4} collisionPadding={8}>
          {videoCount > 1 && (
            <MenuOption checked={exportsAllVideos} onCheckedChange={setIsAllChecked}>
              All {videoCount} videos
            </MenuOption>
          )}
          <Menu.Label className="menu-note muted">
            The classes and confidence that {exportsAllVideos ? 'each video shows' : 'are shown'}, in intervals of{' '}
            {formatInterval(intervalSeconds)}.{!trafficCounts.trackingResult.isComplete && ' Tracking is unfinished.'}
          </Menu.Label>
          <Menu.Separator className="menu-separator" />
          {listFormats(props, trafficCounts).map((format) => (
            <Menu.Item
              key={format.label}
              disabled={!format.isAvailable || (exportsAllVideos && !format.supportsMultipleVideos)}
              onSelect={() => void exportFormat(session, format, exportsAllVideos ? undefined : video)}
            >
              {format.label}
            </Menu.Item>
          ))}
        </Menu.Content>
      )}
    </Menu.Root>
  );
}
