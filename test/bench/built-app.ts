import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { chromium } from 'playwright';
import { build, preview } from 'vite';
import type { UserSettings } from '../../src/app/user-settings.ts';
import { getLaunchOptions } from '../support/chromium.ts';

declare const maxDurations: { inputLatency: number; longTask: number };

function observeMainThread() {
  const maxDurations = { inputLatency: 0, longTask: 0 };
  Object.assign(window, { maxDurations });
  for (const [key, type] of [
    ['inputLatency', 'event'],
    ['longTask', 'longtask'],
  ] as const) {
    new PerformanceObserver((list) => {
      for (const { duration } of list.getEntries()) maxDurations[key] = Math.max(maxDurations[key], duration);
    }).observe({ type, durationThreshold: 16 } as PerformanceObserverInit);
  }
}

/** Opens the production build in Chromium with an on-disk profile. `close` deletes `directory`. */
export async function openBuiltApp(settings: Partial<UserSettings> = {}, chromiumArgs: string[] = []) {
  const directory = mkdtempSync(join(tmpdir(), 'speck-bench-'));
  const config = { logLevel: 'silent' as const, build: { outDir: join(directory, 'app') } };
  await build(config);
  const server = await preview({ ...config, preview: { port: 0, host: '127.0.0.1' } });
  const viewport = { width: 1360, height: 850 };
  const context = await chromium.launchPersistentContext(join(directory, 'profile'), {
    ...getLaunchOptions(chromiumArgs),
    viewport,
  });
  context.setDefaultTimeout(0);
  await context.addInitScript(observeMainThread);
  await context.addInitScript(
    (json) => localStorage.setItem('speck-settings', json),
    JSON.stringify({ state: settings, version: 1 }),
  );
  const page = context.pages()[0]!;
  await page.goto(server.resolvedUrls!.local[0]!);
  await page.getByTestId('offline').getByText('Ready offline').waitFor({ state: 'attached' });
  const browser = await context.browser()!.newBrowserCDPSession();

  return {
    page,
    directory,
    /** Resolves to the maximum input-to-paint latency and long task (over 50 ms) since the last call, in ms. */
    takeMaxDurations: () =>
      page.evaluate(() => {
        const snapshot = { ...maxDurations };
        Object.assign(maxDurations, { inputLatency: 0, longTask: 0 });
        return snapshot;
      }),
    /** Resolves to the proportional set size of all the browser's processes. Linux only. */
    async measureMegabytes(): Promise<number> {
      const { processInfo } = await browser.send('SystemInfo.getProcessInfo');
      const sizes = processInfo.map(({ id }) => /^Pss: +(\d+)/m.exec(readFileSync(`/proc/${id}/smaps_rollup`, 'utf8')));
      return sizes.reduce((sum, size) => sum + Number(size![1]) * 1024, 0) / 1e6;
    },
    async close() {
      await context.close();
      await server.close();
      rmSync(directory, { recursive: true, maxRetries: 5 });
    },
  };
}
