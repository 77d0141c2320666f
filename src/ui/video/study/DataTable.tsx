import type { ReactNode } from 'react';
import type { StudyTable } from '../../../export/traffic/study-tables.ts';

export function DataTable({ table }: { table: StudyTable }): ReactNode {
  const { title, note, columnGroups, header, keyColumnCount, rows } = table;
  return (
    <div className="study-table stack">
      <h3>{title}</h3>
      {note && <p className="muted">{note}</p>}
      <div className="horizontal-scroll" role="group" aria-label={title} tabIndex={0}>
        <table aria-label={title}>
          <thead>
            {columnGroups && (
              <tr>
                {columnGroups.map(({ title: groupTitle, span }, index) =>
                  groupTitle ? (
                    <th key={index} colSpan={span} scope="colgroup">
                      {groupTitle}
                    </th>
                  ) : (
                    <td key={index} colSpan={span} />
                  ),
                )}
              </tr>
            )}
            <tr>
              {header.map((name, index) => (
                <th key={index} scope="col" className={index < keyColumnCount ? 'key' : undefined}>
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map(({ cells, style }, rowIndex) => (
              <tr key={rowIndex} className={style}>
                {cells.map((value, index) =>
                  index === 0 ? (
                    <th key={index} scope="row" className="key">
                      {value}
                    </th>
                  ) : (
                    <td key={index} className={index < keyColumnCount ? 'key' : undefined}>
                      {value ?? '–'}
                    </td>
                  ),
                )}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </div>
  );
}
