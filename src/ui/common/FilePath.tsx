import type { ReactNode } from 'react';
import { getFileName } from '../../core/paths.ts';

/** Renders a path on one line, truncated at the start, since camera file names differ at the end. */
export function FilePath({ path }: { path: string }): ReactNode {
  const name = getFileName(path);
  return (
    <span className="path" title={path}>
      <bdi dir="ltr">
        <span className="muted">{path.slice(0, path.length - name.length)}</span>
        {name}
      </bdi>
    </span>
  );
}
