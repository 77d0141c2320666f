import { useMemo, type ReactNode } from 'react';
import { collectLabelMap, countByLabel, getDefaultThresholds } from '../../results/survey-results.ts';
import { updateSurvey } from '../../storage/surveys.ts';
import { applyFilterEdit, type Photo } from '../../survey/survey.ts';
import { findCommonUnresolvedLabels } from '../../survey/run-limits.ts';
import { showErrorToast } from '../common/toasts.ts';
import { useModel, useSession } from '../state/session.ts';
import { useSurvey, useWorkflow } from '../state/use-survey.ts';
import { ClassFilter } from '../viewer/ClassFilter.tsx';

interface SurveyFilterProps {
  countedPhotos: readonly Photo[];
  /** Overrides the counts of `countedPhotos`. */
  counts?: ReadonlyMap<string, number>;
}

/** Renders the survey's thresholds and class toggles, with the counts of `countedPhotos`. */
export function SurveyFilter({ countedPhotos, counts: countsOverride }: SurveyFilterProps): ReactNode {
  const session = useSession();
  const filter = useSurvey((state) => state.survey!.filter);
  const photos = useSurvey((state) => state.photos);
  const workflow = useWorkflow();
  const { manifest } = useModel('photos');
  const runLabels = useMemo(() => {
    const { groups, classes } = collectLabelMap(photos);
    return {
      groups: groups.map((group) => ({ ...group, defaultThresholds: getDefaultThresholds(photos, group) })),
      classes,
      minScore: photos.reduce((min, { run }) => Math.min(min, run?.settings.minScore ?? Infinity), Infinity),
    };
  }, [photos]);
  const { groups, classes } = runLabels.groups.length > 0 ? runLabels : manifest;
  const counts = useMemo(
    () => countsOverride ?? (countedPhotos.some(({ run }) => run) ? countByLabel(countedPhotos, filter) : undefined),
    [countsOverride, countedPhotos, filter],
  );
  return (
    <ClassFilter
      groups={groups}
      classes={classes}
      counts={counts}
      omitsEmptyClasses={workflow !== undefined}
      unresolvedLabels={findCommonUnresolvedLabels(countedPhotos)}
      minScore={Number.isFinite(runLabels.minScore) ? runLabels.minScore : manifest.thresholds.minScore}
      value={filter}
      onChange={(edited) =>
        updateSurvey(session.store, (survey) => ({ filter: applyFilterEdit(survey.filter, filter, edited) })).catch(
          showErrorToast,
        )
      }
    />
  );
}
