import { create } from 'zustand';

/** Counts the UI's own tasks, which a reload would interrupt. `JobScheduler` counts the session's jobs. */
export const useActivity = create<{ jobCount: number }>(() => ({ jobCount: 0 }));

/** Counts a job as running until the returned function is called. */
export function beginActivity(): () => void {
  let isActive = true;
  useActivity.setState(({ jobCount }) => ({ jobCount: jobCount + 1 }));
  return () => {
    if (isActive) useActivity.setState(({ jobCount }) => ({ jobCount: jobCount - 1 }));
    isActive = false;
  };
}
