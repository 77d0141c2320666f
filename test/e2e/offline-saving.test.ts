import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { checkAccessibility, waitForBackend } from '../support/app.ts';
import {
  APP_DIRECTORY,
  clearHttpCache,
  createBrowserProfile,
  listCachedFiles,
  openOfflineDialog,
  startStaticHost,
  waitForOfflineStatus,
} from '../support/offline-steps.ts';

const isLarge = (name) => /\.(wasm|onnx)$/.test(name);
const isFastModel = (name) => /fast\.int8.*\.onnx$/.test(name);

test('caches the files of the supported back ends, downloads none twice, and is installable', async () => {
  const host = await startStaticHost();
  // Without this type, streaming compilation fails and the runtime is downloaded again.
  host.fault = (name, _, response) => (
    name.endsWith('.wasm') && response.setHeader('Content-Type', 'application/wasm'),
    false
  );
  const page = await createBrowserProfile().launchBrowser(host.url);
  await waitForOfflineStatus(page, 'Ready offline');

  const assets = readdirSync(`${APP_DIRECTORY}/assets`);
  const forWasm = assets.filter((name) => !/asyncify.*\.wasm$/.test(name) && !/fp(16|32).*\.onnx$/.test(name));
  expect((await listCachedFiles(page)).filter((name) => assets.includes(name)).sort()).toEqual(forWasm.sort());
  expect(host.sent.filter(isLarge).sort()).toEqual(forWasm.filter(isLarge).map((name) => `assets/${name}`));

  const devtools = await page.context().newCDPSession(page);
  expect((await devtools.send('Page.getInstallabilityErrors')).installabilityErrors).toEqual([]);

  const dialog = await openOfflineDialog(page);
  await dialog.getByText(/use [\d.]+ MB of the/).waitFor();
  await checkAccessibility(page, 'offline');
});

test('is not ready while downloads are truncated or corrupt, and retries until they succeed', async () => {
  const host = await startStaticHost();
  host.fault = (name, content, response) => {
    if (!isFastModel(name)) return false;
    response.write(content.subarray(0, content.length / 2), () => response.destroy());
    return true;
  };
  const page = await createBrowserProfile().launchBrowser(host.url);
  await waitForOfflineStatus(page, 'Online only');
  const dialog = await openOfflineDialog(page);
  await dialog.getByText('The download did not finish').waitFor();
  await checkAccessibility(page, 'offline-failed');

  host.fault = (name, content, response) => isFastModel(name) && Boolean(response.end(content.reverse()));
  await dialog.getByText(/The server did not send fast\.int8/).waitFor();
  expect((await listCachedFiles(page)).filter(isFastModel)).toEqual([]);

  host.fault = undefined;
  await waitForOfflineStatus(page, 'Ready offline');
  host.stop();
  await clearHttpCache(page);
  await page.reload();
  await waitForBackend(page, 'wasm');
});

test('retries an interrupted first install', async () => {
  const host = await startStaticHost();
  host.fault = (name, _, response) => name === 'icon-maskable.png' && Boolean(response.destroy());
  const page = await createBrowserProfile().launchBrowser(host.url);
  await waitForOfflineStatus(page, 'Online only');
  host.fault = undefined;
  await waitForOfflineStatus(page, 'Ready offline');
});

test('replaces a cached file that is missing or corrupt', async () => {
  const host = await startStaticHost();
  const page = await createBrowserProfile().launchBrowser(host.url);
  await waitForOfflineStatus(page, 'Ready offline');
  await page.evaluate(async () => {
    const cache = await caches.open((await caches.keys()).find((name) => name.includes('precache'))!);
    for (const request of await cache.keys()) {
      if (request.url.includes('icon-maskable')) await cache.delete(request);
      if (!request.url.includes('fast.int8')) continue;
      const bytes = new Uint8Array(await (await cache.match(request))!.arrayBuffer());
      await cache.put(request, new Response(bytes.reverse()));
    }
  });
  await clearHttpCache(page);
  await page.context().setOffline(true);
  await page.reload();
  await waitForOfflineStatus(page, 'Online only');

  await page.context().setOffline(false);
  await waitForOfflineStatus(page, 'Ready offline');
  expect(await listCachedFiles(page)).toContain('icon-maskable.png');
  host.stop();
  await page.reload();
  await waitForBackend(page, 'wasm');
});

test('reports an exceeded storage quota', async () => {
  const host = await startStaticHost();
  const page = await createBrowserProfile().launchBrowser('about:blank');
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Storage.overrideQuotaForOrigin', { origin: new URL(host.url).origin, quotaSize: 14e6 });
  await page.goto(host.url);
  await waitForOfflineStatus(page, 'Online only');
  await (await openOfflineDialog(page)).getByText('no room for the app').waitFor();
});
