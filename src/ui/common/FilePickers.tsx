import { FolderOpen } from 'lucide-react';
import type { ChangeEvent, ReactNode } from 'react';
import type { InputFile } from '../../storage/originals.ts';
import { canPickDirectoryHandle, pickDirectory, readFileList, type InputEntry } from './file-input.ts';

interface PickerProps<Picked> {
  onPick: (picked: Picked) => unknown;
  className?: string;
  children: ReactNode;
}

/** It sets no `accept` attribute, which makes phones transcode a photo or strip its GPS tags. */
export function FilePicker({
  onPick,
  className = '',
  children,
  isDirectory,
}: PickerProps<InputFile[]> & { isDirectory?: boolean }): ReactNode {
  const onChange = ({ target }: ChangeEvent<HTMLInputElement>): void => {
    onPick(readFileList(target.files!));
    target.value = '';
  };
  return (
    <label className={`button file-picker ${className}`}>
      {children}
      <input
        type="file"
        multiple
        className="visually-hidden"
        onChange={onChange}
        {...(isDirectory && { webkitdirectory: '' })}
      />
    </label>
  );
}

export function DirectoryPicker({ onPick, children }: PickerProps<InputEntry[] | Promise<InputEntry[]>>): ReactNode {
  return canPickDirectoryHandle ? (
    <button onClick={() => onPick(pickDirectory())}>
      <FolderOpen /> {children}
    </button>
  ) : (
    <FilePicker isDirectory onPick={onPick}>
      <FolderOpen /> {children}
    </FilePicker>
  );
}
