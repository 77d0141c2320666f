import { expect, test } from 'vitest';
import type { Workflow } from '../../../src/survey/survey.ts';
import { isScreenRelevant } from '../../../src/ui/common/workflows.ts';

const TABS = ['photos', 'review', 'map', 'video', 'live'] as const;

test.each<[Workflow | undefined, boolean, boolean, string]>([
  [undefined, false, false, 'photos review map video live'],
  ['search', false, false, 'photos review map video live'],
  ['traffic', false, true, 'video live'],
  ['traffic', true, true, 'photos review map video live'],
  ['mapping', true, false, 'photos review map'],
  ['mapping', true, true, 'photos review map video'],
])('workflow %s with photos %s and videos %s has the tabs: %s', (workflow, hasPhotos, hasVideos, expected) => {
  expect(TABS.filter((tab) => isScreenRelevant(tab, workflow, { hasPhotos, hasVideos })).join(' ')).toBe(expected);
});
