import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import { formatDuration } from '../common/format.ts';
import { dismissToast, useToasts } from '../common/toasts.ts';

export function ToastList(): ReactNode {
  const { toasts } = useToasts();
  return (
    <div className="messages" aria-live="polite">
      {toasts.map(({ text, isError, task, undo }) => (
        <div key={text} className={isError ? 'notice error' : 'notice'} role={isError ? 'alert' : undefined}>
          <span>{text}</span>
          {task && <progress aria-label={text} value={task.progress} />}
          {task?.remainingMilliseconds !== undefined && (
            <span className="muted" aria-live="off">
              About {formatDuration(task.remainingMilliseconds)} left
            </span>
          )}
          {task?.cancel && <button onClick={task.cancel}>Stop</button>}
          {undo && <button onClick={undo}>Undo</button>}
          {!task && (
            <button className="plain" aria-label="Dismiss" onClick={() => dismissToast(text)}>
              <X />
            </button>
          )}
        </div>
      ))}
    </div>
  );
}
