import { useState, type InputHTMLAttributes, type ReactNode } from 'react';

interface CommittedInputProps extends InputHTMLAttributes<HTMLInputElement> {
  value: string;
  /** Receives the trimmed text if it changed. The input then shows `value` again, so invalid text can be ignored. */
  onCommit(text: string): void;
}

/** An input that reports its text on Enter or blur, and not on each key. */
export function CommittedInput({ value, onCommit, ...attributes }: CommittedInputProps): ReactNode {
  const [draft, setDraft] = useState<string>();
  const commitDraft = (): void => {
    setDraft(undefined);
    if (draft !== undefined && draft.trim() !== value) onCommit(draft.trim());
  };
  return (
    <input
      {...attributes}
      value={draft ?? value}
      onChange={({ target }) => setDraft(target.value)}
      onBlur={commitDraft}
      onKeyDown={({ key }) => key === 'Enter' && commitDraft()}
    />
  );
}
