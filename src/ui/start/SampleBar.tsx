import type { ReactNode } from 'react';
import { showScreen } from '../common/navigation.ts';
import './start.css';

/** States that the open survey is synthetic, and links to the first screen. */
export function SampleBar(): ReactNode {
  return (
    <section className="sample-bar" aria-label="Sample">
      <p>
        A drawn sample<span>, searched by the real model on this device.</span>
      </p>
      <button className="plain sample-button" onClick={() => showScreen('start')}>
        Start your own
      </button>
    </section>
  );
}
