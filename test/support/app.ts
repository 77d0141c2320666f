import { join } from 'node:path';
import { AxeBuilder } from '@axe-core/playwright';
import type { Browser, BrowserContext, BrowserContextOptions, Page } from 'playwright';
import { afterAll, beforeAll, expect, inject, onTestFinished } from 'vitest';
import {
  DEFAULT_USER_SETTINGS,
  USER_SETTINGS_VERSION,
  userSettingsCodec,
  type UserSettings,
} from '../../src/app/user-settings.ts';
import { getAppHeaders } from '../../src/offline/headers.ts';
import { launchChromium } from './chromium.ts';
import { serveDirectory } from './static-server.ts';

export const DESKTOP_VIEWPORT = { width: 1360, height: 850 };
export const PHONE_VIEWPORT = { width: 390, height: 800 };

export const QUICK_SETTINGS: Partial<UserSettings> = { modelId: 'fast', detail: 'quick', backend: 'wasm' };

/** Stores `settings` before the app's first load. Later loads keep what the user has changed. */
export async function presetSettings(context: BrowserContext, settings: Partial<UserSettings>): Promise<void> {
  const state = userSettingsCodec.encode({ ...DEFAULT_USER_SETTINGS, ...settings });
  await context.addInitScript(
    (json) => void (location.protocol === 'http:' && (localStorage['speck-settings'] ??= json)),
    JSON.stringify({ state, version: USER_SETTINGS_VERSION }),
  );
}

/** Serves the built app and starts Chromium for one test file. Each page has a new context with empty storage. */
export function setUpApp(chromiumArgs: string[] = []) {
  let server: Awaited<ReturnType<typeof serveDirectory>>;
  let browser: Browser;
  beforeAll(async () => {
    [server, browser] = await Promise.all([
      serveDirectory(join(inject('buildDirectory'), 'app'), getAppHeaders),
      launchChromium(chromiumArgs),
    ]);
  });
  afterAll(() => Promise.all([browser.close(), server.close()]));

  return {
    async openPage({
      settings = {},
      ...options
    }: BrowserContextOptions & { settings?: Partial<UserSettings> } = {}): Promise<Page> {
      const context = await browser.newContext({ viewport: DESKTOP_VIEWPORT, serviceWorkers: 'block', ...options });
      context.setDefaultTimeout(90_000);
      await presetSettings(context, settings);
      const page = await context.newPage();
      const errors: string[] = [];
      page.on('pageerror', (error) => errors.push(error.stack ?? error.message));
      onTestFinished(async () => {
        await context.close();
        expect(errors).toEqual([]);
      });
      await page.goto(server.url);
      return page;
    },
  };
}

/** Waits until the current screen's model has loaded on `kind`. */
export async function waitForBackend(page: Page, kind: 'wasm' | 'webgpu'): Promise<void> {
  await page.locator(`[data-backend=${kind}]`).waitFor();
}

export async function openAdvancedSettings(page: Page): Promise<void> {
  await page.getByRole('button', { name: 'Settings' }).click();
  await page.getByRole('dialog').getByText('Advanced').click();
}

/** Checks the screen with axe, wide and phone-sized. With SPECK_SCREENSHOTS set, saves both in test/.output/screens. */
export async function checkAccessibility(page: Page, name: string): Promise<void> {
  const before = page.viewportSize()!;
  for (const viewport of [DESKTOP_VIEWPORT, PHONE_VIEWPORT]) {
    await page.setViewportSize(viewport);
    // Legacy mode skips cross-origin frames, of which the app has none, and opens no second page.
    const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
    if (process.env.SPECK_SCREENSHOTS)
      await page.screenshot({ path: `test/.output/screens/${name}-${viewport.width}.png` });
    expect(violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))).toEqual([]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(viewport.width);
  }
  await page.setViewportSize(before);
}
