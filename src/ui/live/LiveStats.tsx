import { useEffect, useState, type ReactNode } from 'react';
import type { LiveSession } from '../../app/live-session.ts';
import { limitLongSide } from '../../tracking/input-size.ts';
import { describeLimits } from './describe-limits.ts';

/** The number of most recent results that the statistics cover. */
const SAMPLE_COUNT = 40;
const REFRESH_MILLISECONDS = 500;

/** The result rate, the latency from capture to result, and what they can miss. */
export function LiveStats({ session }: { session: LiveSession }): ReactNode {
  const [statistics, setStatistics] = useState<Record<string, string>>({});
  const [limitsText, setLimitsText] = useState('');
  useEffect(() => {
    let samples: { completedAt: number; latency: number }[] = [];
    const unsubscribe = session.store.subscribe(({ result }, previous) => {
      if (!result || result === previous.result) return;
      // For the performance panel and benchmarks. Observers receive the entry although it is cleared.
      const { duration } = performance.measure('live result', {
        start: result.frame.capturedAt,
        end: result.completedAt,
        detail: result.tracks,
      });
      performance.clearMeasures('live result');
      samples = [...samples, { completedAt: result.completedAt, latency: duration }].slice(-SAMPLE_COUNT);
    });
    const timer = setInterval(() => {
      const { result, size } = session.store.getState();
      if (document.hidden) samples = [];
      if (!result || !size || samples.length < 2) return setStatistics({});
      const latencies = samples.map(({ latency }) => latency).sort((a, b) => a - b);
      const inputSize = limitLongSide(size, result.inputLongSide);
      const resultsPerSecond = (1000 * (samples.length - 0.5)) / (performance.now() - samples[0]!.completedAt);
      setLimitsText(describeLimits(result, resultsPerSecond));
      setStatistics({
        'Detections a second': resultsPerSecond.toFixed(1),
        Latency: `${Math.round(latencies[latencies.length >> 1]!)} ms`,
        'Looking at': `${inputSize.width} × ${inputSize.height}`,
        Model: result.model.name,
      });
    }, REFRESH_MILLISECONDS);
    return () => {
      unsubscribe();
      clearInterval(timer);
    };
  }, [session]);

  return (
    <>
      <dl className="live-figures">
        {['Detections a second', 'Latency', 'Looking at', 'Model'].map((name) => (
          <div key={name}>
            <dt className="muted">{name}</dt>
            <dd>{statistics[name] ?? '–'}</dd>
          </div>
        ))}
      </dl>
      {limitsText && <p className="notice">{limitsText}</p>}
    </>
  );
}
