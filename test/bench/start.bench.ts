import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { chromium, type Page } from 'playwright';
import { createAppServer } from '../../src/cli/server.ts';
import { ensureBuild } from '../support/build.ts';
import { getLaunchOptions } from '../support/chromium.ts';
import { parseNumberOption } from './options.ts';
import { computeMedian } from './statistics.ts';

declare const milestones: Record<string, number>;

const { values } = parseArgs({ options: { runs: { type: 'string' } } });
const runCount = parseNumberOption('runs', values.runs, 1, 99) ?? 3;

/** Resolves to milestone times in ms since navigation started. Starts the mosaic sample as soon as it renders. */
async function measureVisit(page: Page, url: string): Promise<Record<string, number>> {
  await page.addInitScript(`
    window.milestones = {};
    new MutationObserver(() => {
      const sample = [...document.querySelectorAll('button')].find((each) => each.textContent.includes('Try a sample to count on a map'));
      if (sample && !milestones.page) (milestones.page = performance.now()), sample.click();
      if (document.querySelector('[data-backend]')) milestones.model ??= performance.now();
      if (/1 of 1 photo/.test(document.body?.textContent) || location.hash.startsWith('#map')) milestones.result ??= performance.now();
    }).observe(document, { childList: true, characterData: true, subtree: true });`);
  await page.goto(url);
  await page.waitForFunction(() => milestones.result);
  return page.evaluate('milestones');
}

const server = createAppServer(join(ensureBuild('bundled', ['app']), 'app')).listen(0, '127.0.0.1');
await once(server, 'listening');
const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
const visits = { first: [] as Record<string, number>[], cached: [] as Record<string, number>[] };
for (let run = 0; run < runCount; run++) {
  const profileDirectory = mkdtempSync(join(tmpdir(), 'speck-bench-'));
  for (const times of Object.values(visits)) {
    const browser = await chromium.launchPersistentContext(profileDirectory, getLaunchOptions());
    const page = browser.pages()[0]!;
    const cdpSession = await browser.newCDPSession(page);
    await cdpSession.send('Storage.clearDataForOrigin', { origin, storageTypes: 'indexeddb' });
    // Waits for the browser's own startup work to finish.
    await page.waitForTimeout(1000);
    times.push(await measureVisit(page, origin));
    await page.getByText('Ready offline').waitFor({ state: 'attached' });
    await page.waitForFunction(() => localStorage.getItem('speck-runtime'));
    await browser.close();
  }
  rmSync(profileDirectory, { recursive: true });
}
server.close();

const computeMedians = (times: Record<string, number>[]) =>
  Object.fromEntries(
    ['page', 'model', 'result'].map((key) => [key, Math.round(computeMedian(times.map((each) => each[key]!)))]),
  );
console.table({ 'first visit': computeMedians(visits.first), cached: computeMedians(visits.cached) });
