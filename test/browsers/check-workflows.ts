// Runs each workflow's sample to its export in Firefox or WebKit, with the bundled models.
// Usage: node check-workflows.ts firefox|webkit [--only TITLE_PATTERN] [--app BUILD_DIRECTORY]
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { openZip } from '../../src/core/zip.ts';
import { APP_HEADERS } from '../../src/offline/headers.ts';
import { ensureBuild } from '../support/build.ts';
import { checkAreaCounts, checkMovementCounts, checkSearchWaypoints } from '../support/sample-checks.ts';
import { serveDirectory } from '../support/static-server.ts';
import { BROWSER_NAMES, launchBrowser, waitUntil } from './webdriver.ts';

type Browser = Awaited<ReturnType<typeof launchBrowser>>;

const SCREENSHOT_DIRECTORY = join(import.meta.dirname, '../.output/screens');

/** Records uncaught errors, and keeps each download as a data URL, since WebDriver has no access to downloads. */
const PAGE_HOOKS = `
  window.errors = [];
  addEventListener('error', ({ message }) => errors.push(message));
  addEventListener('unhandledrejection', ({ reason }) => errors.push(String(reason)));
  HTMLAnchorElement.prototype.click = async function () {
    const reader = new FileReader();
    reader.onload = () => (window.downloadUrl = reader.result);
    reader.readAsDataURL(await (await fetch(this.href)).blob());
  };`;

async function exportFile(browser: Browser, format: string): Promise<Blob> {
  await browser.clickElement('button', 'Export');
  await browser.clickElement('[role=menuitem]', format);
  const url = await waitUntil(format, () => browser.evaluate('return window.downloadUrl'));
  return (await fetch(url)).blob();
}

const WORKFLOW_CHECKS: Record<string, (browser: Browser) => Promise<void>> = {
  async 'Search for people'(browser) {
    await browser.findElement('[role=listbox][aria-label=Finds]');
    await browser.clickElement('[role=tab]', 'Review');
    await browser.clickElement('.verdicts button', 'Confirm');
    await browser.findElement('button', 'Confirmed 1');
    await browser.clickElement('[role=tab]', 'Map');
    await browser.findElement('[role=listbox][aria-label=Finds]');
    checkSearchWaypoints(await (await exportFile(browser, 'GPX waypoints')).text());
  },
  async 'Count traffic'(browser) {
    const table = await browser.findElement('table', 'All filmed time');
    checkMovementCounts(await browser.evaluate('return arguments[0].innerText', table));
    assert.ok((await openZip(await exportFile(browser, 'Workbook'))).has('xl/workbook.xml'));
  },
  async 'Count on a map'(browser) {
    await browser.findElement('[aria-label=Areas]');
    checkAreaCounts(await (await exportFile(browser, 'Area counts (CSV)')).text());
  },
};

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: { only: { type: 'string' }, app: { type: 'string' } },
});
const browserName = BROWSER_NAMES.find((name) => name === positionals[0]);
assert.ok(browserName, `The first argument must be one of: ${BROWSER_NAMES.join(', ')}.`);

const server = await serveDirectory(values.app ?? join(ensureBuild('bundled', ['app']), 'app'), () => APP_HEADERS);
mkdirSync(SCREENSHOT_DIRECTORY, { recursive: true });
for (const [title, checkWorkflow] of Object.entries(WORKFLOW_CHECKS)) {
  if (!new RegExp(values.only ?? '').test(title)) continue;
  await using browser = await launchBrowser(browserName);
  try {
    await browser.sendCommand('POST', '/window/rect', { width: 1280, height: 900 });
    await browser.sendCommand('POST', '/url', { url: server.url });
    await browser.evaluate(PAGE_HOOKS);
    await browser.clickElement('button', `Try a sample to ${title.toLowerCase()}`);
    await checkWorkflow(browser);
    assert.deepEqual(await browser.evaluate('return errors'), []);
    console.log(`${browserName} ${browser.version}: "${title}" passed.`);
  } catch (error) {
    console.error(`${browserName} ${browser.version}: "${title}" failed.`, error);
    process.exitCode = 1;
  }
  const screenshot = await browser.sendCommand('GET', '/screenshot');
  writeFileSync(join(SCREENSHOT_DIRECTORY, `${browserName} ${title}.png`), screenshot, 'base64');
}
server.close();
