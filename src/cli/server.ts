import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { join, sep } from 'node:path';
import { constants } from 'node:zlib';
import compression from 'compression';
import serveStatic from 'serve-static';
import { getAppHeaders } from '../offline/headers.ts';

type Middleware = (request: IncomingMessage, response: ServerResponse, next: () => void) => void;

/** Creates a static server for the built app in `directory`. It serves nothing outside that directory. */
export function createAppServer(directory: string): Server {
  const compress = compression({
    // Higher levels would delay the runtime's download on a first visit.
    level: constants.Z_BEST_SPEED,
    brotli: { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } },
    chunkSize: 1 << 18,
  }) as Middleware;

  const assetsPrefix = join(directory, 'assets') + sep;
  const serve = serveStatic(directory, {
    acceptRanges: false,
    redirect: false,
    // npm pack gives every file the same modification time, so these validators would not change between versions.
    etag: false,
    lastModified: false,
    setHeaders(response, path) {
      const isContentHashed = path.startsWith(assetsPrefix);
      response.setHeader('Cache-Control', isContentHashed ? 'max-age=31536000, immutable' : 'no-cache');
    },
  });

  return createServer((request, response) => {
    response.setHeaders(new Headers({ ...getAppHeaders(request.url!), 'X-Content-Type-Options': 'nosniff' }));
    compress(request, response, () =>
      serve(request, response, (error) => {
        if (response.headersSent) response.destroy();
        else
          response.writeHead(error ? 500 : 404, { 'Content-Type': 'text/plain' }).end(error ? 'Failed' : 'Not found');
      }),
    );
  });
}
