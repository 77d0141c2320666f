import { ImagePlus } from 'lucide-react';
import type { ReactNode } from 'react';
import { DirectoryPicker, FilePicker } from '../common/FilePickers.tsx';
import { importFiles } from '../state/import-files.ts';
import { useSession } from '../state/session.ts';

export function AddFilesButtons({ className }: { className?: string }): ReactNode {
  const session = useSession();
  return (
    <>
      <FilePicker onPick={(entries) => importFiles(session, entries)} className={className}>
        <ImagePlus /> Add files
      </FilePicker>
      <DirectoryPicker onPick={(entries) => importFiles(session, entries)}>Add folder</DirectoryPicker>
    </>
  );
}
