import type { Plugin } from 'vite';
import { CONTENT_SECURITY_POLICY } from '../headers.ts';

/** Adds the Content-Security-Policy as a meta tag, for hosts that set no headers. Development needs inline scripts. */
export function createCspMetaTagPlugin(): Plugin {
  return {
    name: 'speck:policy-tag',
    apply: 'build',
    transformIndexHtml: () => [
      { tag: 'meta', attrs: { 'http-equiv': 'Content-Security-Policy', content: CONTENT_SECURITY_POLICY } },
    ],
  };
}
