import { playwright } from '@vitest/browser-playwright';
import { defineConfig, type TestProjectInlineConfiguration } from 'vitest/config';
import { ISOLATION_HEADERS } from './src/offline/headers.ts';
import { prepareModels } from './test/support/build.ts';
import { getLaunchOptions } from './test/support/chromium.ts';

const TIMEOUTS = { testTimeout: 180_000, hookTimeout: 180_000 };
const resolve = { alias: { '@models': prepareModels('tiny') } };

/**
 * Each saves seconds of CPU time for every page: the tiny model needs no optimizing WASM compiler, and no test needs
 * the address bar's popup. The second flag replaces Playwright's list, so it repeats the entries that tests rely on.
 */
const E2E_CHROMIUM_ARGS = [
  '--js-flags=--liftoff-only',
  '--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,PaintHolding,DestroyProfileOnBrowserClose',
].join(' ');

/** The tests in test/`name`, which drive production builds from Node. */
function defineBuildProject(
  name: string,
  options: TestProjectInlineConfiguration['test'],
): TestProjectInlineConfiguration {
  return {
    test: {
      name,
      include: [`test/${name}/**/*.test.ts`],
      globalSetup: 'test/support/global-setup.ts',
      expect: { poll: { timeout: 60_000 } },
      ...TIMEOUTS,
      ...options,
    },
  };
}

export default defineConfig({
  test: {
    projects: [
      {
        resolve,
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/{e2e,accuracy,.output}/**', '**/*.chromium.test.ts'],
          maxWorkers: '100%',
          testTimeout: 60_000,
        },
      },
      {
        // Modules that need a browser, run inside one.
        resolve,
        worker: { format: 'es' },
        server: { headers: ISOLATION_HEADERS },
        // A dependency found late makes Vite reload the page in the middle of a test, so every run scans.
        optimizeDeps: { force: true, entries: ['workers/*.worker.ts', 'test/**/*.chromium.test.ts'] },
        test: {
          name: 'chromium',
          include: ['test/**/*.chromium.test.ts'],
          browser: {
            enabled: true,
            headless: true,
            screenshotFailures: false,
            provider: playwright({ launchOptions: getLaunchOptions(['--enable-unsafe-webgpu']) }),
            instances: [{ browser: 'chromium' }],
          },
          sequence: { groupOrder: 1 },
          fileParallelism: false,
          ...TIMEOUTS,
        },
      },
      // These spend much of their time waiting, so two files run at once even on two cores.
      defineBuildProject('e2e', {
        sequence: { groupOrder: 2 },
        maxWorkers: 2,
        // The app's state is in the browser, so files can share a process and its loaded modules.
        isolate: false,
        env: { SPECK_CHROMIUM_ARGS: E2E_CHROMIUM_ARGS },
      }),
      defineBuildProject('accuracy', { sequence: { groupOrder: 3 }, maxWorkers: 1 }),
    ],
  },
});
