import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium, type Browser, type LaunchOptions } from 'playwright';

const EXECUTABLE_NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];
const DEFAULT_INSTALL_PATHS = [
  '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
  '/Applications/Chromium.app/Contents/MacOS/Chromium',
  'C:\\Program Files\\Google\\Chrome\\Application\\chrome.exe',
  'C:\\Program Files (x86)\\Google\\Chrome\\Application\\chrome.exe',
];

/** Returns CHROME_PATH, or the path of an installed Chrome or Chromium, or of Playwright's download. */
export function findChromium(): string | undefined {
  const pathCandidates = (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((directory) => EXECUTABLE_NAMES.map((name) => join(directory, name)));
  return (
    process.env.CHROME_PATH ?? [...pathCandidates, ...DEFAULT_INSTALL_PATHS, chromium.executablePath()].find(existsSync)
  );
}

/** SPECK_CHROMIUM_ARGS adds flags, separated by spaces. */
export function getLaunchOptions(args: string[] = []): LaunchOptions {
  return { executablePath: findChromium(), args: [...(process.env.SPECK_CHROMIUM_ARGS?.split(' ') ?? []), ...args] };
}

export function launchChromium(args: string[] = []): Promise<Browser> {
  return chromium.launch(getLaunchOptions(args));
}
