import { USER_SETTINGS_VERSION, userSettingsCodec, type UserSettings } from '../user-settings.ts';

const STORAGE_KEY = 'speck-settings';

/** Returns undefined if `localStorage` is blocked, or holds no valid settings. */
export function loadSettings(): UserSettings | undefined {
  try {
    return userSettingsCodec.parse(JSON.parse(localStorage.getItem(STORAGE_KEY)!).state);
  } catch {
    return undefined;
  }
}

/** Writes only the fields that differ from `previous`, so that another tab's changes are kept. */
export function saveSettings(settings: UserSettings, previous: UserSettings): void {
  const changes = Object.entries(settings).filter(([key, value]) => value !== previous[key as keyof UserSettings]);
  const merged = { ...(loadSettings() ?? previous), ...Object.fromEntries(changes) };
  const stored = { state: userSettingsCodec.encode(merged), version: USER_SETTINGS_VERSION };
  localStorage.setItem(STORAGE_KEY, JSON.stringify(stored));
}
