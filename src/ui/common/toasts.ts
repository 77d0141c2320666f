import { create } from 'zustand';
import { getErrorMessage } from '../../core/errors.ts';
import type { TaskOptions } from '../../export/pack.ts';
import { beginActivity } from './activity.ts';

export interface Toast {
  text: string;
  isError?: boolean;
  undo?: () => void;
  /** Set while a task is running. */
  task?: { progress?: number; remainingMilliseconds?: number; cancel?: () => void };
}

const TOAST_TIMEOUT_MILLISECONDS = 8000;
/** A task that finishes within one interval shows no toast. */
const TASK_UPDATE_INTERVAL_MILLISECONDS = 400;
/** How long a task runs before its remaining time is extrapolated. */
const MIN_ESTIMATE_MILLISECONDS = 4000;

/** Toasts are deduplicated by their text. */
export const useToasts = create<{ toasts: Toast[] }>(() => ({ toasts: [] }));

export function dismissToast(text: string): void {
  useToasts.setState(({ toasts }) => ({ toasts: toasts.filter((each) => each.text !== text) }));
}

function upsertToast(message: Toast): void {
  useToasts.setState(({ toasts }) => {
    const index = toasts.findIndex(({ text }) => text === message.text);
    return { toasts: index < 0 ? [...toasts, message] : toasts.with(index, message) };
  });
}

export function showToast(text: string): void {
  upsertToast({ text });
  setTimeout(() => dismissToast(text), TOAST_TIMEOUT_MILLISECONDS);
}

/** An error toast has no timeout. */
export function showErrorToast(error: unknown): void {
  upsertToast({ text: getErrorMessage(error), isError: true });
}

/** Runs `work` with a progress toast, and shows its error. It is cancelable if it declares the options parameter. */
export async function runTask(text: string, work: (options: Required<TaskOptions>) => Promise<unknown>): Promise<void> {
  const controller = new AbortController();
  const task: Toast['task'] = { cancel: work.length > 0 ? () => controller.abort() : undefined };
  const startedAt = performance.now();
  const onProgress = (fraction: number): void => {
    const elapsedMilliseconds = performance.now() - startedAt;
    task.progress = fraction;
    if (fraction > 0 && elapsedMilliseconds > MIN_ESTIMATE_MILLISECONDS)
      task.remainingMilliseconds = elapsedMilliseconds * (1 / fraction - 1);
  };
  const timer = setInterval(() => upsertToast({ text, task }), TASK_UPDATE_INTERVAL_MILLISECONDS);
  const endActivity = beginActivity();
  try {
    await work({ signal: controller.signal, onProgress });
  } catch (error) {
    if (!controller.signal.aborted) showErrorToast(error);
  } finally {
    clearInterval(timer);
    dismissToast(text);
    endActivity();
  }
}

const UNDO_TIMEOUT_MILLISECONDS = 30_000;

const undosByToast = new WeakMap<Toast, (() => Promise<unknown>)[]>();

/** Reports a deletion, with a button that calls `undo` at most once, and then the undos of a toast that it replaces. */
export function showUndoToast(text: string, undo: () => Promise<unknown>): void {
  const replaced = useToasts.getState().toasts.find((each) => each.text === text);
  const undos = [undo, ...((replaced && undosByToast.get(replaced)) ?? [])];
  const runUndos = async (): Promise<void> => {
    for (const each of undos) await each();
  };
  const toast: Toast = {
    text,
    undo: () => void (dismissIfCurrent() && runUndos().catch(showErrorToast)),
  };
  const dismissIfCurrent = (): boolean => {
    const isCurrent = useToasts.getState().toasts.includes(toast);
    if (isCurrent) dismissToast(text);
    return isCurrent;
  };
  undosByToast.set(toast, undos);
  upsertToast(toast);
  setTimeout(dismissIfCurrent, UNDO_TIMEOUT_MILLISECONDS);
}
