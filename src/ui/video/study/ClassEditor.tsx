import { Plus, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { CLASS_PRESETS, type StudyClass } from '../../../survey/traffic-settings.ts';
import { generateUniqueName } from '../../common/format.ts';
import { showErrorToast, showUndoToast } from '../../common/toasts.ts';
import { CommittedInput } from '../CommittedInput.tsx';
import { parsePositiveNumber } from '../counting/parse-number.ts';

interface ClassEditorProps {
  classes: StudyClass[];
  /** The model's vehicle labels. */
  labels: string[];
  /** `edit` is applied to the stored classes too, which another tab may have changed. */
  onChange(edit: (classes: StudyClass[]) => StudyClass[]): void;
}

/** Edits the client's classes, and the mapping of the model's labels to them. */
export function ClassEditor({ classes, labels, onChange }: ClassEditorProps): ReactNode {
  const presetIndex = CLASS_PRESETS.findIndex((preset) => JSON.stringify(preset.classes) === JSON.stringify(classes));
  const updateClass = (index: number, changes: Partial<StudyClass>): void =>
    onChange((current) => current.map((each) => (each.name === classes[index]!.name ? { ...each, ...changes } : each)));
  const renameClass = (index: number, name: string): void => {
    if (classes.some((other) => other.name === name)) showErrorToast(`There is a class “${name}” already.`);
    else if (name) updateClass(index, { name });
  };
  const setCarUnits = (index: number, text: string): void => {
    const carUnits = text === '0' ? 0 : parsePositiveNumber(text);
    if (carUnits === undefined) showErrorToast(`“${text}” is not a number of car units, such as 2.3.`);
    else updateClass(index, { carUnits });
  };
  const mapLabel = (label: string, classIndex: number): void =>
    onChange((current) =>
      current.map((each) => ({
        ...each,
        labels: [
          ...each.labels.filter((other) => other !== label),
          ...(each.name === classes[classIndex]?.name ? [label] : []),
        ],
      })),
    );
  const replaceClasses = (replacement: StudyClass[]): void => {
    onChange(() => replacement);
    showUndoToast('Replaced the classes.', async () => onChange(() => classes));
  };
  const deleteClass = (index: number): void => {
    const deleted = classes[index]!;
    const omitDeleted = (current: StudyClass[]): StudyClass[] => current.filter(({ name }) => name !== deleted.name);
    onChange(omitDeleted);
    showUndoToast(`Deleted ${deleted.name}.`, async () =>
      onChange((current) => {
        const labels = deleted.labels.filter((label) => !current.some((each) => each.labels.includes(label)));
        return omitDeleted(current).toSpliced(index, 0, { ...deleted, labels });
      }),
    );
  };
  const addClass = (): void =>
    onChange((current) => [
      ...current,
      { name: generateUniqueName('Class', current), carUnits: 1, isHeavy: false, labels: [] },
    ]);

  return (
    <section className="stack" aria-label="Classes">
      <h3>The client’s classes</h3>
      <p className="muted">They are kept for your next study.</p>
      <select
        aria-label="Preset"
        value={presetIndex}
        onChange={({ target }) => replaceClasses(CLASS_PRESETS[Number(target.value)]!.classes)}
      >
        {presetIndex < 0 && <option value={-1}>Your own</option>}
        {CLASS_PRESETS.map(({ name }, index) => (
          <option key={name} value={index}>
            {name}
          </option>
        ))}
      </select>
      {classes.map(({ name, carUnits, isHeavy }, index) => (
        <div key={index} className="field class-row">
          <CommittedInput
            aria-label={`Name of class ${index + 1}`}
            value={name}
            maxLength={40}
            onCommit={(text) => renameClass(index, text)}
          />
          <label>
            <CommittedInput
              aria-label={`PCU of ${name}`}
              inputMode="decimal"
              value={String(carUnits)}
              onCommit={(text) => setCarUnits(index, text)}
            />{' '}
            PCU
          </label>
          <label>
            <input
              type="checkbox"
              aria-label={`${name} is heavy`}
              checked={isHeavy}
              onChange={({ target }) => updateClass(index, { isHeavy: target.checked })}
            />{' '}
            Heavy
          </label>
          <button
            className="plain"
            aria-label={`Delete ${name}`}
            onClick={({ detail }) => detail < 2 && deleteClass(index)}
          >
            <Trash2 />
          </button>
        </div>
      ))}
      <div className="row">
        <button onClick={addClass}>
          <Plus /> Add a class
        </button>
      </div>
      {labels.map((label) => (
        <label key={label} className="field">
          {label} counts as
          <select
            value={classes.findIndex((each) => each.labels.includes(label))}
            onChange={({ target }) => mapLabel(label, Number(target.value))}
          >
            {classes.map(({ name }, index) => (
              <option key={index} value={index}>
                {name}
              </option>
            ))}
            <option value={-1}>A class of its own</option>
          </select>
        </label>
      ))}
    </section>
  );
}
