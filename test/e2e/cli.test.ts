import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer, get } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { brotliDecompressSync, gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, inject, test } from 'vitest';
import { APP_HEADERS } from '../../src/offline/headers.ts';
import { createBlockPhoto } from '../support/block-photos.ts';
import { APP_DIRECTORY, startServer } from '../support/offline-steps.ts';
import { createTempDirectory } from '../support/survey-steps.ts';

const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
const SCRIPT = `${inject('buildDirectory')}/cli/speck.js`;
const runSpeck = (...args) => promisify(execFile)(process.execPath, [SCRIPT, ...args]);

let child;
let url;
beforeAll(async () => {
  child = spawn(process.execPath, [SCRIPT, '--port', '0']);
  url = new URL(/http\S+/.exec(String(await once(child.stdout, 'data')))![0]);
});
afterAll(() => void child.kill());

/** Sends `path` verbatim, whereas `fetch` would normalize it. */
async function sendRequest(path, headers = {}) {
  const [response] = await once(get({ host: url.hostname, port: url.port, path, headers }), 'response');
  return { status: response.statusCode, headers: response.headers, body: await buffer(response) };
}

const findAsset = (pattern) => `/assets/${readdirSync(`${APP_DIRECTORY}/assets`).find((name) => pattern.test(name))}`;

test('serves the page and its workers on loopback, with the isolation and CSP headers', async () => {
  expect(url.hostname).toBe('127.0.0.1');
  for (const path of ['/', '/?from=link', '/service-worker.js', findAsset(/^detector.*\.js$/)]) {
    const { status, headers } = await sendRequest(path);
    expect(status).toBe(200);
    for (const [name, value] of Object.entries(APP_HEADERS)) expect(headers[name.toLowerCase()]).toBe(value);
    expect(headers['cache-control']).toMatch(path.startsWith('/assets') ? 'immutable' : 'no-cache');
  }
});

test.each([
  ['gzip', gunzipSync],
  ['br', brotliDecompressSync],
])('compresses the runtime with %s', async (encoding, decompress) => {
  const path = findAsset(/^ort.*\.wasm$/);
  const { headers, body } = await sendRequest(path, { 'Accept-Encoding': encoding });
  const original = readFileSync(APP_DIRECTORY + path);
  expect(headers).toMatchObject({ 'content-type': 'application/wasm', 'content-encoding': encoding });
  expect(body.length).toBeLessThan(original.length / 2);
  expect(decompress(body).equals(original)).toBe(true);
});

test.each([
  '/../cli/speck.js',
  '/../../package.json',
  '/%2e%2e/%2e%2e/package.json',
  '/assets/..%2f..%2f..%2fpackage.json',
  '/..\\..\\package.json',
  '/package.json',
  '/assets/',
  '/assets/missing.onnx',
  '/index.html%00',
  '/%',
])('responds with 404 to %s', async (path) => {
  const { status, body } = await sendRequest(path);
  expect([status, String(body)]).toEqual([404, 'Not found']);
});

test('prints its help and its version', async () => {
  expect((await runSpeck('--help')).stdout).toMatch(/--port.*--host.*--help/s);
  expect((await runSpeck('--version')).stdout.trim()).toBe(version);
});

test.each([
  [['--port', 'eighty'], 'not "eighty"'],
  [['--port', '65536'], '0 to 65535'],
  [['--host', ''], '--host takes an address'],
  [['site.tif'], 'speck detect INPUT'],
  [['--prot', '80'], "Unknown option '--prot'"],
])('rejects the arguments %j', async (args, message) => {
  await expect(runSpeck(...args)).rejects.toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
});

test('exits with an error if its port is in use', async () => {
  const { port } = new URL((await startServer(createServer())).origin);
  await expect(runSpeck('--port', port)).rejects.toMatchObject({ code: 1, stderr: expect.stringContaining('in use') });
});

test('detects in two worker threads, and then exits', async () => {
  const files = [1, 2].map(async (count) => ({ name: `${count}.png`, buffer: await createBlockPhoto(count) }));
  const directory = createTempDirectory('photos', await Promise.all(files));
  const { stdout } = await runSpeck('detect', directory, '--out', `${directory}/finds.csv`, '--threads', '2', '--json');
  expect(JSON.parse(stdout).finds).toEqual({ Car: 3, Person: 2 });
});
