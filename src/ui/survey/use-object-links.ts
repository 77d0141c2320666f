import { useEffect } from 'react';
import { useSession } from '../state/session.ts';

/** Keeps the survey's observations grouped into named objects while the component is mounted. */
export function useObjectLinks(): void {
  const { objectLinker } = useSession();
  useEffect(() => objectLinker.addSubscriber(), [objectLinker]);
}
