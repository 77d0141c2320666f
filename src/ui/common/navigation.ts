import { create } from 'zustand';

export const SCREEN_NAMES = ['start', 'photos', 'review', 'map', 'video', 'live'] as const;
export type ScreenName = (typeof SCREEN_NAMES)[number];

export const useScreen = create<{ screen: ScreenName }>(() => ({ screen: 'photos' }));

export function showScreen(screen: ScreenName): void {
  useScreen.setState({ screen });
}
