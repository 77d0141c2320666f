import { useLayoutEffect, useState } from 'react';

/** One reference-counted URL for each blob, so that the browser decodes it once. */
const entriesByBlob = new WeakMap<Blob, { url: string; referenceCount: number }>();

export function useObjectUrl(blob: Blob | undefined): string | undefined {
  const [url, setUrl] = useState<string>();
  useLayoutEffect(() => {
    if (!blob) return setUrl(undefined);
    const entry = entriesByBlob.get(blob) ?? { url: URL.createObjectURL(blob), referenceCount: 0 };
    entriesByBlob.set(blob, entry);
    entry.referenceCount++;
    setUrl(entry.url);
    return () => {
      if (--entry.referenceCount > 0) return;
      entriesByBlob.delete(blob);
      URL.revokeObjectURL(entry.url);
    };
  }, [blob]);
  return url;
}
