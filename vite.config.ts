import { resolve } from 'node:path';
import react from '@vitejs/plugin-react';
import { defineConfig, type Rolldown, type UserConfig } from 'vite';
import packageJson from './package.json' with { type: 'json' };
import { createWebManifestPlugin } from './src/offline/build/web-manifest.ts';
import { createCspMetaTagPlugin } from './src/offline/build/csp-meta-tag.ts';
import { createServiceWorkerPlugins } from './src/offline/build/service-worker.ts';
import { APP_HEADERS, ISOLATION_HEADERS } from './src/offline/headers.ts';

/** Each subdirectory with a manifest is bundled. The end-to-end tests set SPECK_MODELS to their own. */
const MODELS_DIRECTORY = resolve(import.meta.dirname, process.env.SPECK_MODELS ?? 'models');
export const MODELS_ALIAS = { '@models': MODELS_DIRECTORY };

const output: Rolldown.OutputOptions = {
  // Many static hosts do not know .mjs, and browsers refuse a module of unknown type.
  assetFileNames: ({ names }) => `assets/[name]-[hash]${names[0]?.endsWith('.mjs') ? '.js' : '[extname]'}`,
};

const workerOutput: Rolldown.OutputOptions = {
  ...output,
  // WebKit runs a worker's first file a second time if another imports it, so that file holds no shared code.
  codeSplitting: {
    groups: [{ name: 'service', tags: ['$initial'], test: (id) => !id.endsWith('.worker.ts') }],
  },
};

const app: UserConfig = {
  base: './',
  plugins: [react(), createCspMetaTagPlugin(), createWebManifestPlugin(), createServiceWorkerPlugins(MODELS_DIRECTORY)],
  resolve: { alias: MODELS_ALIAS },
  worker: { format: 'es', rolldownOptions: { output: workerOutput } },
  build: { outDir: 'dist/app', reportCompressedSize: false, chunkSizeWarningLimit: 1000, rolldownOptions: { output } },
  server: { headers: ISOLATION_HEADERS },
  preview: { headers: APP_HEADERS },
};

/** The package holds one copy of each model and WASM file, in the app's assets. Its other builds reference those. */
const sharedAssets: UserConfig = {
  resolve: { alias: MODELS_ALIAS },
  experimental: {
    renderBuiltUrl: (path) => ({ runtime: `new URL(${JSON.stringify(`../app/${path}`)}, import.meta.url).href` }),
  },
};
const flatOutput: Rolldown.OutputOptions = {
  ...output,
  entryFileNames: '[name].js',
  chunkFileNames: '[name]-[hash].js',
};

/** The command and the library for Node. Only the package's `dependencies` stay external. */
const node: UserConfig = {
  ...sharedAssets,
  ssr: { noExternal: true, external: Object.keys(packageJson.dependencies) },
  build: {
    outDir: 'dist/cli',
    target: 'node26',
    rolldownOptions: {
      input: ['src/cli/speck.ts', 'src/cli/detect/model-worker.ts', 'src/index.ts'],
      output: flatOutput,
    },
  },
};

/** The library for bundlers. */
const library: UserConfig = {
  ...sharedAssets,
  // A consumer's Vite declares this helper again in each file, which is a syntax error unless it is renamed.
  plugins: [
    { name: 'rename-preload-helper', renderChunk: (code) => code.replaceAll('__vitePreload', 'preloadModule') },
  ],
  environments: { client: { build: { emitAssets: false } } },
  build: {
    ...app.build,
    outDir: 'dist/library',
    minify: false,
    modulePreload: false,
    rolldownOptions: { input: 'src/index.ts', preserveEntrySignatures: 'strict', output: flatOutput },
  },
};

export default defineConfig(({ isSsrBuild, mode }) => (isSsrBuild ? node : mode === 'library' ? library : app));
