import { chromium } from 'playwright';
import { expect, onTestFinished, test } from 'vitest';
import { checkAccessibility, setUpApp } from '../support/app.ts';
import { getLaunchOptions } from '../support/chromium.ts';
import { startStaticHost } from '../support/offline-steps.ts';
import { createTempDirectory } from '../support/survey-steps.ts';

const app = setUpApp();
const getHeading = (page) => page.getByRole('heading').first().textContent();

test.each([
  ['plain HTTP', "Object.defineProperty(window, 'isSecureContext', { value: false })", 'a secure address'],
  ['an old browser', 'delete Map.groupBy', 'a newer browser'],
  ['a locked-down browser', 'delete window.WebAssembly', 'WebAssembly'],
])('%s is reported on load', async (_, script, title) => {
  const page = await app.openPage();
  await page.addInitScript(script);
  await page.reload();
  expect(await getHeading(page)).toContain(title);
  await checkAccessibility(page, 'obstacle');
});

test('a browser that blocks site data gets an error page', async () => {
  const blocksCookies = { profile: { default_content_setting_values: { cookies: 2 } } };
  const profile = createTempDirectory('profile', [
    { name: 'Default/Preferences', buffer: Buffer.from(JSON.stringify(blocksCookies)) },
  ]);
  const browser = await chromium.launchPersistentContext(profile, getLaunchOptions());
  onTestFinished(() => browser.close());
  const page = browser.pages()[0];
  await page.goto((await startStaticHost()).url);
  expect(await getHeading(page)).toBe('Speck cannot open its storage');
});
