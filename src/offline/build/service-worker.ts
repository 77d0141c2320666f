import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Plugin } from 'vite';
import { VitePWA } from 'vite-plugin-pwa';
import { parseManifest, type Precision } from '../../detection/manifest.ts';
import type { BuildFile } from '../protocol.ts';

function indexModelFilesByHash(modelsDirectory: string): Map<string, BuildFile['model']> {
  const manifests = readdirSync(modelsDirectory)
    .map((directory) => join(modelsDirectory, directory, 'manifest.json'))
    .filter(existsSync)
    .map((path) => parseManifest(JSON.parse(readFileSync(path, 'utf8'))));
  return new Map(
    manifests.flatMap(({ id, files }) =>
      Object.entries(files).map(([precision, { sha256 }]) => [sha256, { id, precision: precision as Precision }]),
    ),
  );
}

function getRuntimeKind(url: string): BuildFile['runtime'] {
  if (/litert_wasm|\.tflite$/.test(url)) return 'litert';
  if (!/ort-wasm.*\.wasm$/.test(url)) return undefined;
  return url.includes('.asyncify') ? 'webgpu' : 'wasm';
}

/** Builds the service worker, and injects the size and SHA-256 of every file in the build. */
export function createServiceWorkerPlugins(modelsDirectory: string): Plugin[] {
  let outDir: string;
  return [
    { name: 'speck:out-dir', configResolved: (config) => void (outDir = config.build.outDir) },
    ...VitePWA({
      strategies: 'injectManifest',
      srcDir: 'workers',
      filename: 'service-worker.ts',
      injectRegister: false,
      // The plugin would add its web manifest after the transform below, so it would have no checksum.
      manifest: false,
      injectManifest: {
        rollupFormat: 'iife',
        buildPlugins: { vite: [{ name: 'speck:quiet', config: () => ({ logLevel: 'warn' }) }] },
        globPatterns: ['**/*'],
        maximumFileSizeToCacheInBytes: Number.MAX_SAFE_INTEGER,
        manifestTransforms: [
          (entries) => {
            const models = indexModelFilesByHash(modelsDirectory);
            const manifest = entries.map(({ url, size }) => {
              const revision = createHash('sha256')
                .update(readFileSync(join(outDir, url)))
                .digest('hex');
              const file: BuildFile = {
                url,
                revision,
                bytes: size,
                model: models.get(revision),
                runtime: getRuntimeKind(url),
              };
              return { ...file, size };
            });
            return { manifest };
          },
        ],
      },
    }),
  ];
}
