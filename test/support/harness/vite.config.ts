import { defineConfig } from 'vite';
import { MODELS_ALIAS } from '../../../vite.config.ts';

export default defineConfig({
  root: import.meta.dirname,
  resolve: { alias: MODELS_ALIAS },
  worker: { format: 'es' },
  build: { reportCompressedSize: false },
});
