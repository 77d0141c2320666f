import { Printer, X } from 'lucide-react';
import { Dialog } from 'radix-ui';
import type { ReactNode } from 'react';
import './report.css';

interface PrintablePageProps {
  title: string;
  className?: string;
  /** False disables printing, as while images load. */
  isReady?: boolean;
  children: ReactNode;
}

/** The content of a full-page dialog, laid out for paper. Render it inside a `Dialog.Root`. */
export function PrintablePage({ title, className = '', isReady = true, children }: PrintablePageProps): ReactNode {
  return (
    <Dialog.Portal>
      <Dialog.Content className={`report ${className}`} aria-describedby={undefined}>
        <article className="stack">
          <div className="row report-actions">
            <button className="primary" disabled={!isReady} onClick={() => print()}>
              <Printer /> Print or save as PDF
            </button>
            <Dialog.Close>
              <X /> Close
            </Dialog.Close>
          </div>
          <Dialog.Title>{title}</Dialog.Title>
          {children}
        </article>
      </Dialog.Content>
    </Dialog.Portal>
  );
}
