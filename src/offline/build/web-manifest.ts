import { readFileSync } from 'node:fs';
import sharp from 'sharp';
import type { Plugin } from 'vite';
import type { ManifestOptions } from 'vite-plugin-pwa';

const THEME_COLOR = '#0b5cad';

/** The platform applies its own mask to a maskable icon, so that one has an opaque background. */
const ICONS = [
  { src: 'icon-192.png', size: 192, purpose: 'any' },
  { src: 'icon-512.png', size: 512, purpose: 'any' },
  { src: 'icon-maskable.png', size: 512, purpose: 'maskable' },
] as const;

const WEB_MANIFEST: Partial<ManifestOptions> = {
  name: 'Speck',
  short_name: 'Speck',
  description: 'Finds tiny people and vehicles in drone photos and video, offline.',
  start_url: './',
  scope: './',
  display: 'standalone',
  theme_color: THEME_COLOR,
  background_color: THEME_COLOR,
  icons: ICONS.map(({ src, size, purpose }) => ({ src, sizes: `${size}x${size}`, type: 'image/png', purpose })),
};

/** Emits the web manifest, and the icons rendered from icon.svg. */
export function createWebManifestPlugin(): Plugin {
  return {
    name: 'speck:installable',
    apply: 'build',
    async generateBundle() {
      const svg = readFileSync(new URL('icon.svg', import.meta.url));
      for (const { src, size, purpose } of ICONS) {
        const icon = sharp(svg)
          .resize(size)
          .flatten(purpose === 'maskable' && { background: THEME_COLOR });
        this.emitFile({ type: 'asset', fileName: src, source: await icon.png().toBuffer() });
      }
      this.emitFile({ type: 'asset', fileName: 'manifest.webmanifest', source: JSON.stringify(WEB_MANIFEST) });
    },
    transformIndexHtml: () => [
      { tag: 'link', attrs: { rel: 'manifest', href: 'manifest.webmanifest' }, injectTo: 'head' },
      { tag: 'link', attrs: { rel: 'apple-touch-icon', href: 'icon-maskable.png' }, injectTo: 'head' },
      { tag: 'meta', attrs: { name: 'theme-color', content: THEME_COLOR }, injectTo: 'head' },
    ],
  };
}
