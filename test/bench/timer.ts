import type { openBuiltApp } from './built-app.ts';

/** Times user actions in the built app. Each `measureAction` call adds a row to `table`. */
export function createActionTimer({ page, takeMaxDurations }: Awaited<ReturnType<typeof openBuiltApp>>) {
  const table: Record<string, object> = {};
  async function measureAction(
    name: string,
    action: () => Promise<unknown>,
    repeatCount = 1,
    pauseMilliseconds = repeatCount > 1 ? 150 : 400,
  ) {
    let totalMilliseconds = 0;
    for (let repeat = 0; repeat < repeatCount; repeat++) {
      const start = performance.now();
      await action();
      await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
      totalMilliseconds += performance.now() - start;
      await page.waitForTimeout(pauseMilliseconds);
    }
    const { inputLatency, longTask } = await takeMaxDurations();
    table[name] = {
      'mean, until done': Math.round(totalMilliseconds / repeatCount),
      'slowest response': inputLatency,
      'longest block': longTask,
    };
  }
  return { table, measureAction };
}
