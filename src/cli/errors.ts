import { defineErrors, getErrorMessage } from '../core/errors.ts';

export const cliErrors = defineErrors('cli', {
  'invalid-port': ({ value }: { value: string }) => `--port takes a whole number from 0 to 65535, not "${value}".`,
  'invalid-host': ({ example }: { example: string }) => `--host takes an address, such as ${example}.`,
  'unknown-command': ({ value }: { value: string }) =>
    `"${value}" is not a command. To search files, run: speck detect INPUT... --out FILE`,
  'missing-input': 'Name at least one photo, folder, mosaic or survey file.',
  'invalid-output': ({ extensions }: { extensions: string }) => `--out takes a file name that ends in ${extensions}.`,
  'invalid-option': ({ option, expected, value }: { option: string; expected: string; value: string }) =>
    `--${option} takes ${expected}, not "${value}".`,
  'unwritable-output': ({ path, cause }: { path: string; cause: string }) => `Cannot write ${path}. ${cause}`,
  'output-is-input': ({ path }: { path: string }) => `--out would overwrite the input ${path}.`,
  'unreadable-file': ({ path, cause }: { path: string; cause: string }) => `Cannot read ${path}. ${cause}`,
  'pytorch-model': ({ path }: { path: string }) =>
    `--model takes an .onnx file. Make one with: yolo export model="${path}" format=onnx`,
  'no-results': 'No input could be searched, so nothing was written.',
  'missing-build': 'The app is not built. Run "npm run build".',
  'port-in-use': ({ host, port }: { host: string; port: number }) =>
    `Cannot listen on ${host}, port ${port}. It is in use: Speck may be running already.`,
  'listen-failed': ({ host, port, cause }: { host: string; port: number; cause: string }) =>
    `Cannot listen on ${host}, port ${port}. ${cause}`,
});

const FILE_ERROR_MESSAGES: Partial<Record<string, string>> = {
  ENOENT: 'There is no such file or folder.',
  ENOTDIR: 'A part of its path is not a folder.',
  EACCES: 'Permission is denied.',
  EPERM: 'Permission is denied, or another program has it open.',
  EBUSY: 'Another program has it open.',
  EROFS: 'The disk is read-only.',
  ENOSPC: 'The disk is full.',
};

export function describeFileError(error: unknown): string {
  return FILE_ERROR_MESSAGES[(error as NodeJS.ErrnoException).code ?? ''] ?? getErrorMessage(error);
}
