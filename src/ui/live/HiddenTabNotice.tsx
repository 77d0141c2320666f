import { useEffect, useState, type ReactNode } from 'react';
import { formatTimecode } from '../../core/timecode.ts';

/** Browsers deliver no frames to a hidden page. Reports that in the title, and then the gap's duration on the page. */
export function HiddenTabNotice(): ReactNode {
  const [hiddenSeconds, setHiddenSeconds] = useState<number>();
  useEffect(() => {
    const { title } = document;
    let hiddenAt = Date.now();
    const handleVisibilityChange = (): void => {
      document.title = document.hidden ? `Paused: ${title}` : title;
      if (document.hidden) hiddenAt = Date.now();
      else setHiddenSeconds(Math.ceil((Date.now() - hiddenAt) / 1000));
    };
    document.addEventListener('visibilitychange', handleVisibilityChange);
    return () => {
      document.removeEventListener('visibilitychange', handleVisibilityChange);
      document.title = title;
    };
  }, []);
  return (
    hiddenSeconds !== undefined && (
      <div className="live-bar">
        <p role="alert">
          Nothing was searched for {formatTimecode(hiddenSeconds)} while this tab was hidden. It is running again. To
          watch something else meanwhile, keep Speck visible in a window of its own.
        </p>
        <button onClick={() => setHiddenSeconds(undefined)}>Dismiss</button>
      </div>
    )
  );
}
