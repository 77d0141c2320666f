import type { FileLink, InputFile } from '../../storage/originals.ts';

type Handle = FileLink['root'];

/** An unreadable file or directory has only its path, and does not fail the others. */
export type InputEntry = InputFile | { path: string };

/** Preferred where available, since its handles persist across a reload. */
interface FileSystemAccessApi {
  showDirectoryPicker?(): Promise<FileSystemDirectoryHandle>;
  getAsFileSystemHandle?(): Promise<Handle | null>;
}

export const canPickDirectoryHandle = 'showDirectoryPicker' in window;

export function readFileList(files: Iterable<File>): InputFile[] {
  return Array.from(files, (file) => ({ file, path: file.webkitRelativePath || file.name }));
}

/** Resolves to no entries if the user cancels. */
export async function pickDirectory(): Promise<InputEntry[]> {
  try {
    return await readHandle(await (window as FileSystemAccessApi).showDirectoryPicker!());
  } catch (error) {
    if (error instanceof DOMException && error.name === 'AbortError') return [];
    throw error;
  }
}

/** Call it synchronously in the event handler: the `DataTransfer` is cleared afterward. */
export async function readDroppedEntries({ items }: DataTransfer): Promise<InputEntry[]> {
  const dropped = [...items]
    .filter(({ kind }) => kind === 'file')
    .map(async (item) => {
      const [file, entry] = [item.getAsFile(), item.webkitGetAsEntry()];
      const handle = await (item as FileSystemAccessApi).getAsFileSystemHandle?.().catch(() => null);
      if (handle) return readHandle(handle);
      return entry?.isDirectory ? readEntry(entry) : readFileList(file ? [file] : []);
    });
  return (await Promise.all(dropped)).flat();
}

/** A volume's hidden directories hold trash and indexes, and are often unreadable. */
function isHiddenDirectory(directory: string): boolean {
  return /^[.$]|^(System Volume Information|lost\+found)$/.test(directory);
}

async function readHandle(root: Handle, handle = root, pathSegments: string[] = []): Promise<InputEntry[]> {
  const path = [root.name, ...pathSegments].join('/');
  try {
    if (handle.kind === 'file') return [{ file: await handle.getFile(), path, link: { root, pathSegments } }];
    if (handle !== root && isHiddenDirectory(handle.name)) return [];
    const children = await Array.fromAsync(handle.values());
    return (await Promise.all(children.map((child) => readHandle(root, child, [...pathSegments, child.name])))).flat();
  } catch {
    return [{ path }];
  }
}

async function readEntry(entry: FileSystemEntry, isRoot = true): Promise<InputEntry[]> {
  const path = entry.fullPath.slice(1);
  try {
    if (entry.isFile) {
      const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
      return [{ file, path }];
    }
    if (!isRoot && isHiddenDirectory(entry.name)) return [];
    const reader = (entry as FileSystemDirectoryEntry).createReader();
    const inputFiles: InputEntry[] = [];
    // `readEntries` returns at most 100 entries for each call.
    for (;;) {
      const children = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
      if (children.length === 0) return inputFiles;
      inputFiles.push(...(await Promise.all(children.map((child) => readEntry(child, false)))).flat());
    }
  } catch {
    return [{ path }];
  }
}
