import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import serveStatic from 'serve-static';

/** Serves a build on a free loopback port, uncompressed, since compressing the runtime slows every page load. */
export async function serveDirectory(directory: string, getHeaders: (path: string) => Record<string, string>) {
  const serve = serveStatic(directory);
  const server = createServer((request, response) => {
    response.setHeaders(new Headers(getHeaders(request.url!)));
    serve(request, response, () => response.writeHead(404).end());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`, close };
}
