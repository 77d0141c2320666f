import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { extname, join } from 'node:path';
import { chromium, type BrowserContext, type Page } from 'playwright';
import { expect, inject, onTestFinished } from 'vitest';
import type { UserSettings } from '../../src/app/user-settings.ts';
import { DESKTOP_VIEWPORT, presetSettings, QUICK_SETTINGS } from './app.ts';
import { getLaunchOptions } from './chromium.ts';

export const APP_DIRECTORY = join(inject('buildDirectory'), 'app');

/** Listens on a free loopback port until `stop`, or the end of the test. */
export async function startServer(server: Server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => {
    server.close();
    server.closeAllConnections();
  };
  onTestFinished(stop);
  return { origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, stop };
}

const MIME_TYPES = { '.html': 'text/html', '.js': 'text/javascript', '.css': 'text/css', '.svg': 'image/svg+xml' };

/** Intercepts a request to the host. Returns whether it has handled the response. */
type FaultInjector = (name: string, content: Buffer, response: ServerResponse, request: IncomingMessage) => boolean;

/** Starts a minimal static host, with a sub-path, four MIME types and no optional headers. */
export async function startStaticHost(path = '/field tools/speck/') {
  const host = { directory: APP_DIRECTORY, fault: undefined as FaultInjector | undefined, sent: [] as string[] };
  const server = createServer((request, response) => {
    const pathname = decodeURI(new URL(request.url!, 'http://host').pathname);
    const name = pathname.slice(path.length) || 'index.html';
    let content;
    try {
      if (!pathname.startsWith(path)) throw new Error('Outside the app.');
      content = readFileSync(join(host.directory, name));
    } catch {
      return response.writeHead(404).end();
    }
    response.setHeader('Content-Type', MIME_TYPES[extname(name)] ?? 'application/octet-stream');
    response.setHeader('Content-Length', content.length);
    host.sent.push(name);
    if (!host.fault?.(name, content, response, request)) response.end(content);
  });
  const { origin, stop } = await startServer(server);
  return Object.assign(host, { url: origin + encodeURI(path), stop });
}

/** Creates an on-disk browser profile. Each `launchBrowser` call closes the previous browser. */
export function createBrowserProfile(args: string[] = []) {
  const directory = mkdtempSync(join(tmpdir(), 'speck-profile-'));
  const errors: string[] = [];
  let context: BrowserContext | undefined;
  onTestFinished(async () => {
    await context?.close();
    rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
    expect(errors).toEqual([]);
  });
  return {
    async launchBrowser(url: string, settings: Partial<UserSettings> = {}): Promise<Page> {
      await context?.close();
      context = await chromium.launchPersistentContext(directory, {
        ...getLaunchOptions(args),
        viewport: DESKTOP_VIEWPORT,
      });
      context.setDefaultTimeout(90_000);
      context.on('weberror', (error) => errors.push(error.error().stack!));
      await presetSettings(context, { ...QUICK_SETTINGS, backend: 'auto', ...settings });
      const page = context.pages()[0]!;
      await page.goto(url);
      return page;
    },
  };
}

export async function waitForOfflineStatus(page: Page, text: string): Promise<void> {
  await page.getByTestId('offline').getByText(text).waitFor({ state: 'attached' });
}

export async function openOfflineDialog(page: Page) {
  await page.getByTitle('Offline use and storage').click();
  return page.getByRole('dialog', { name: 'Offline use' });
}

/** Ensures that later offline responses can come only from the service worker. */
export async function clearHttpCache(page: Page): Promise<void> {
  await (await page.context().newCDPSession(page)).send('Network.clearBrowserCache');
}

/** Resolves to the names of the files in the service worker's cache. */
export function listCachedFiles(page: Page): Promise<string[]> {
  return page.evaluate(async () => {
    const name = (await caches.keys()).find((each) => each.includes('precache'))!;
    const requests = await (await caches.open(name)).keys();
    return requests.map(({ url }) => new URL(url).pathname.split('/').at(-1)!);
  });
}
