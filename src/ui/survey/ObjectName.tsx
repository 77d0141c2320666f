import type { ReactNode } from 'react';
import type { Observation } from '../../survey/observations.ts';

/** Renders the object's permanent name and its aliases, or only the class until it has a name. */
export function ObjectName({ observation: { link, label } }: { observation: Observation }): ReactNode {
  const [name = label, ...aliases] = link?.identities.map((identity) => identity.name) ?? [];
  const qualifiers = [!name.startsWith(label) && label, aliases.length > 0 && `also ${aliases.join(', ')}`];
  const suffix = qualifiers.filter(Boolean).join('; ');
  return (
    <>
      {name} {suffix && <small className="muted">({suffix})</small>}
    </>
  );
}
