import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

const DRIVERS = {
  firefox: { command: 'geckodriver', capabilities: { 'moz:firefoxOptions': { args: ['-headless'] } } },
  webkit: { command: 'WebKitWebDriver', capabilities: {} },
};
export type BrowserName = keyof typeof DRIVERS;
export const BROWSER_NAMES = Object.keys(DRIVERS) as BrowserName[];

const TIMEOUT_MILLISECONDS = 240_000;
const POLL_INTERVAL_MILLISECONDS = 500;

async function findFreePort(): Promise<number> {
  await using server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  return (server.address() as AddressInfo).port;
}

/** Polls `getValue` until it resolves to a truthy value, and returns that. */
export async function waitUntil<Value>(
  description: string,
  getValue: () => Promise<Value>,
): Promise<NonNullable<Value>> {
  for (const deadline = Date.now() + TIMEOUT_MILLISECONDS; Date.now() < deadline;) {
    const value = await getValue();
    if (value) return value;
    await sleep(POLL_INTERVAL_MILLISECONDS);
  }
  throw new Error(`Timed out waiting for ${description}.`);
}

/** Starts an installed browser with an empty profile, through its W3C WebDriver server on a loopback port. */
export async function launchBrowser(name: BrowserName) {
  const { command, capabilities } = DRIVERS[name];
  const port = await findFreePort();
  const driver = spawn(command, [`--port=${port}`], { stdio: 'ignore' });
  await once(driver, 'spawn');
  const sendRequest = async (method: string, path: string, body?: object) => {
    const response = await fetch(`http://127.0.0.1:${port}${path}`, {
      method,
      headers: { 'Content-Type': 'application/json' },
      body: JSON.stringify(body),
    });
    const { value } = await response.json();
    if (!response.ok) throw new Error(`${method} ${path}: ${value.error}. ${value.message}`);
    return value;
  };
  await waitUntil(command, () => sendRequest('GET', '/status').catch(() => undefined));
  const session = await sendRequest('POST', '/session', { capabilities: { alwaysMatch: capabilities } }).catch(
    (error: unknown) => {
      driver.kill();
      throw error;
    },
  );
  const sendCommand = (method: string, path: string, body?: object) =>
    sendRequest(method, `/session/${session.sessionId}${path}`, body);
  const evaluate = (script: string, ...args: unknown[]) => sendCommand('POST', '/execute/sync', { script, args });
  /** Waits for an enabled element that matches `selector` and contains `text`. */
  const findElement = (selector: string, text = '') =>
    waitUntil(`${selector} with "${text}"`, () =>
      evaluate(
        `return [...document.querySelectorAll(arguments[0])].find((element) =>
          element.textContent.includes(arguments[1]) && !element.matches(':disabled, [aria-disabled=true]'))`,
        selector,
        text,
      ),
    );
  return {
    version: session.capabilities.browserVersion as string,
    sendCommand,
    evaluate,
    findElement,
    async clickElement(selector: string, text?: string): Promise<void> {
      const [elementId] = Object.values(await findElement(selector, text));
      await sendCommand('POST', `/element/${elementId}/click`, {});
    },
    async [Symbol.asyncDispose](): Promise<void> {
      await sendCommand('DELETE', '').finally(() => driver.kill());
    },
  };
}
