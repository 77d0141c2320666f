import { useState } from 'react';
import { useSession, useSettings } from '../state/session.ts';
import type { MaskEditor } from '../survey/OverlayMasks.tsx';

/** The masks are a user setting, since they describe the user's controller and not a survey. */
export function useLiveMasks(): MaskEditor {
  const { settings } = useSession();
  const [editedMaskId, setEditedMaskId] = useState<string>();
  return {
    masks: useSettings(({ liveMasks }) => liveMasks) ?? [],
    updateMasks: (update) => settings.setState(({ liveMasks = [] }) => ({ liveMasks: update(liveMasks) })),
    editedMaskId,
    setEditedMaskId,
  };
}
