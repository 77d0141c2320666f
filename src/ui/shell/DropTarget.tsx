import { useEffect, useState, type ReactNode } from 'react';
import { readDroppedEntries, readFileList } from '../common/file-input.ts';
import { importFiles } from '../state/import-files.ts';
import { useSession } from '../state/session.ts';

/** A file input in a dialog handles its own drops. */
function shouldHandleDrag({ dataTransfer, target }: DragEvent): boolean {
  const onInput = target instanceof Element && target.closest('[role="dialog"] input[type="file"]');
  return !onInput && (dataTransfer?.types.includes('Files') ?? false);
}

/** Imports files that are dropped or pasted anywhere in the window. */
export function DropTarget(): ReactNode {
  const session = useSession();
  const [isHovering, setIsHovering] = useState(false);
  useEffect(() => {
    const controller = new AbortController();
    const addListener = <Type extends keyof DocumentEventMap>(
      type: Type,
      listener: (event: DocumentEventMap[Type]) => void,
    ): void => document.addEventListener(type, listener, { signal: controller.signal });
    addListener('dragover', (event) => {
      setIsHovering(shouldHandleDrag(event));
      if (shouldHandleDrag(event)) event.preventDefault();
    });
    addListener('dragleave', ({ relatedTarget }) => relatedTarget || setIsHovering(false));
    addListener('drop', (event) => {
      setIsHovering(false);
      if (!shouldHandleDrag(event) || event.defaultPrevented) return;
      event.preventDefault();
      void importFiles(session, readDroppedEntries(event.dataTransfer!));
    });
    addListener('paste', (event) => {
      const { clipboardData, target } = event;
      const isTyping = target instanceof Element && target.matches('input, textarea');
      if (!clipboardData?.files.length || (isTyping && clipboardData.types.includes('text/plain'))) return;
      event.preventDefault();
      void importFiles(session, readFileList(clipboardData.files));
    });
    return () => controller.abort();
  }, [session]);
  return isHovering && <div className="drop-target">Drop to add</div>;
}
