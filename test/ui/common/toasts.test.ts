import { expect, test, vi } from 'vitest';
import { showUndoToast, useToasts } from '../../../src/ui/common/toasts.ts';

test('one Undo reverts every deletion that its toast reported, newest first, and only once', async () => {
  const restored: number[] = [];
  for (const index of [1, 2]) showUndoToast('Removed the mask.', async () => restored.push(index));
  const [{ undo }] = useToasts.getState().toasts;
  undo();
  undo();
  await vi.waitFor(() => expect(restored).toEqual([2, 1]));
  expect(useToasts.getState().toasts).toEqual([]);
});
