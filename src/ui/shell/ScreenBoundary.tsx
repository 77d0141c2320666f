import { Component, type ReactNode } from 'react';
import { getErrorMessage } from '../../core/errors.ts';

/** Keeps a render error in one screen from unmounting the whole app. */
export class ScreenErrorBoundary extends Component<{ children: ReactNode }, { error?: string }> {
  override state: { error?: string } = {};

  static getDerivedStateFromError(error: unknown): { error: string } {
    return { error: getErrorMessage(error) };
  }

  override render(): ReactNode {
    if (this.state.error === undefined) return this.props.children;
    return (
      <div className="empty-state" role="alert">
        <h2>This screen could not be shown</h2>
        <p className="notice error">{this.state.error}</p>
        <p className="muted">Saved results are not affected.</p>
        <button onClick={() => location.reload()}>Reload</button>
      </div>
    );
  }
}
