import { CarFront, LandPlot, PersonStanding, type LucideIcon } from 'lucide-react';
import type { Workflow } from '../../survey/survey.ts';
import type { ScreenName } from './navigation.ts';

interface WorkflowDetails {
  title: string;
  Icon: LucideIcon;
  /** The screens that it always has a tab for. It starts on the first. */
  screens: ScreenName[];
}

export const WORKFLOW_DETAILS: Record<Workflow, WorkflowDetails> = {
  search: { title: 'Search for people', Icon: PersonStanding, screens: ['photos', 'review', 'map', 'video', 'live'] },
  traffic: { title: 'Count traffic', Icon: CarFront, screens: ['video', 'live'] },
  mapping: { title: 'Count on a map', Icon: LandPlot, screens: ['photos', 'review', 'map'] },
};

export function getHomeScreen(workflow: Workflow | undefined): ScreenName {
  return workflow ? WORKFLOW_DETAILS[workflow].screens[0]! : 'photos';
}

/** Returns false only for a screen that the workflow does not use and that has none of the survey's results. */
export function isScreenRelevant(
  screen: ScreenName,
  workflow: Workflow | undefined,
  { hasPhotos, hasVideos }: { hasPhotos: boolean; hasVideos: boolean },
): boolean {
  if (!workflow || WORKFLOW_DETAILS[workflow].screens.includes(screen)) return true;
  return screen === 'video' ? hasVideos : screen !== 'live' && hasPhotos;
}
