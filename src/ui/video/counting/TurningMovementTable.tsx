import type { ReactNode } from 'react';
import { computeTurningMovements, type TrafficCounts } from '../../../counting/counts.ts';
import { CountButton } from './CountButton.tsx';

export function TurningMovementTable({ trafficCounts }: { trafficCounts: TrafficCounts }): ReactNode {
  const rows = Map.groupBy(computeTurningMovements(trafficCounts), ({ from }) => from);
  if (rows.size < 2) return null;
  return (
    <section className="stack">
      <h3>Turning movements</h3>
      <div className="horizontal-scroll" role="group" aria-label="Turning movements" tabIndex={0}>
        <table className="count-table">
          <thead>
            <tr>
              <th scope="col">From ↓ to →</th>
              {[...rows.keys()].map(({ id, name }) => (
                <th key={id} scope="col">
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {[...rows].map(([from, movements]) => (
              <tr key={from.id}>
                <th scope="row">{from.name}</th>
                {movements.map(({ to, crossings }) => (
                  <td key={to.id}>
                    <CountButton title={`From ${from.name} to ${to.name}`} crossings={crossings} />
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}
