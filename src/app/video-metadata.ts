import { readEmbeddedTelemetry } from '../media/video/embedded-subtitles.ts';
import { readTaggedStartTime } from '../media/video/recording-time.ts';
import type { VideoAnalysisStore } from './video-analysis-store.ts';

/** Stores the file's tagged start time and its embedded subtitles, once. A subtitle file takes precedence. */
export async function storeVideoMetadata(
  analysisStore: VideoAnalysisStore,
  findFile: () => Promise<File | undefined>,
): Promise<void> {
  const file = analysisStore.store.getState().taggedStartTime === undefined && (await findFile());
  if (!file) return;
  const [embedded, taggedStartTime] = await Promise.all([readEmbeddedTelemetry(file), readTaggedStartTime(file)]);
  await analysisStore.updateAnalysis(({ telemetry = embedded }) => ({ telemetry, taggedStartTime }));
}
