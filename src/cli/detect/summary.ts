import { buildExportMap } from '../../app/export-survey.ts';
import type { SurveySession } from '../../app/survey-session.ts';
import { getSurveyResults } from '../../results/survey-results.ts';
import type { Observation } from '../../survey/observations.ts';
import { describeRunLimit } from '../../survey/run-limits.ts';
import { getPhotoStatus, type Photo, type PhotoStatus } from '../../survey/survey.ts';
import type { InputProblem } from './inputs.ts';

type CountsByLabel = Record<string, number>;

/** The output of `--json`. docs/command.md documents its keys. */
export interface DetectSummary {
  /** Null if no file was written. */
  output: string | null;
  photos: { path: string; status: PhotoStatus; hits: CountsByLabel | null }[];
  finds: CountsByLabel;
  areas: { name: string; covered: number; finds: CountsByLabel }[];
  failures: InputProblem[];
  warnings: InputProblem[];
}

function countLabels(observations: readonly Observation[]): CountsByLabel {
  const groups = Map.groupBy(observations, ({ label }) => label);
  return Object.fromEntries(groups.entries().map(([label, { length }]) => [label, length]));
}

function describeFailure({ state, error, run }: Photo): string | undefined {
  if (state === 'failed') return error?.message ?? 'It could not be searched.';
  return run ? undefined : 'It has not been searched, and its original is not among the inputs.';
}

/** `requiresPositions` adds a warning for each photo that a map format omits. */
export async function summarizeSurvey(session: SurveySession, requiresPositions = false): Promise<DetectSummary> {
  await session.objectLinker.updateLinks();
  const { survey, photos } = session.store.state.getState();
  const results = getSurveyResults(survey!, photos);
  const map = await buildExportMap(session, results);
  const warnings = (requiresPositions ? map.unlocatedPhotos : []).map(({ photo, observations }) => ({
    path: photo.path,
    message: `It has no position, so its ${observations.length} hits are not in this format. CSV has them.`,
  }));
  for (const { path, run } of photos) {
    const limit = run && describeRunLimit(run);
    if (limit) warnings.push({ path, message: `It is ${limit}.` });
  }
  return {
    output: null,
    photos: results.photos.map(({ photo, observations }) => ({
      path: photo.path,
      status: getPhotoStatus(photo),
      hits: photo.run ? countLabels(observations) : null,
    })),
    finds: countLabels([
      ...map.objects.map(({ observation }) => observation),
      ...map.unlocatedPhotos.flatMap(({ observations }) => observations),
    ]),
    areas: map.areaCounts.map(({ area, countsByLabel, coveredFraction }) => ({
      name: area.name,
      covered: coveredFraction,
      finds: Object.fromEntries(countsByLabel),
    })),
    failures: photos.flatMap((photo) => {
      const message = describeFailure(photo);
      return message ? { path: photo.path, message } : [];
    }),
    warnings,
  };
}

function formatCounts(counts: CountsByLabel): string {
  return (
    Object.entries(counts)
      .map(([label, count]) => `${label} ${count}`)
      .join(', ') || 'none'
  );
}

export function formatSummary({ output, photos, finds, areas, failures }: DetectSummary): string[] {
  const doneCount = photos.filter(({ status }) => status === 'done').length;
  const failureText = failures.length > 0 ? `, ${failures.length} failed` : '';
  if (!output) return [];
  return [
    `Finds: ${formatCounts(finds)}`,
    ...areas.map(
      (area) =>
        `  ${area.name}, ${Math.floor(100 * area.covered)}% searched: ${area.covered > 0 ? formatCounts(area.finds) : 'not counted'}`,
    ),
    `Wrote ${output} (${doneCount} searched${failureText}).`,
  ];
}
