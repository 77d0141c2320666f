import pLimit from 'p-limit';
import { useEffect, useState } from 'react';

const MOUNTS_PER_FRAME = 4;
const limitMounts = pLimit(MOUNTS_PER_FRAME);

/** Returns true for at most `MOUNTS_PER_FRAME` new callers per frame, so that image decoding does not block zooming. */
export function useStaggeredMount(): boolean {
  const [isReady, setIsReady] = useState(false);
  useEffect(() => {
    let isMounted = true;
    void limitMounts(async () => {
      if (!isMounted) return;
      setIsReady(true);
      await new Promise(requestAnimationFrame);
    });
    return () => void (isMounted = false);
  }, []);
  return isReady;
}
