/**
 * Allows only same-origin files and blob or data URLs. WebAssembly may be compiled, but scripts may not be evaluated.
 */
export const CONTENT_SECURITY_POLICY = [
  "default-src 'self' blob: data:",
  "script-src 'self' 'wasm-unsafe-eval'",
  "worker-src 'self' blob:",
  "style-src 'self' 'unsafe-inline'",
  "object-src 'none'",
  "base-uri 'none'",
  "form-action 'none'",
].join('; ');

/** WASM threads need a cross-origin isolated page. */
export const ISOLATION_HEADERS = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp',
};

/** A worker uses the policy of its own script and not the page's, so scripts need these headers too. */
export const APP_HEADERS = { ...ISOLATION_HEADERS, 'Content-Security-Policy': CONTENT_SECURITY_POLICY };

/** It may read from any web server, and can load no code from one. */
const TILE_WORKER_POLICY = "default-src 'self'; connect-src https: http:";
const TILE_WORKER_PATH = /^[^?]*\/assets\/tile\.worker-[\w-]+\.js$/;

/** Returns the headers of a file of the build. Only the worker that fetches a user's online base map has its own. */
export function getAppHeaders(path: string): Record<string, string> {
  return TILE_WORKER_PATH.test(path) ? { ...APP_HEADERS, 'Content-Security-Policy': TILE_WORKER_POLICY } : APP_HEADERS;
}
