import { defineErrors } from '../core/errors.ts';

export const offlineErrors = defineErrors('offline', {
  'checksum-mismatch': ({ fileName }: { fileName: string }) => `The server did not send ${fileName} as it was built.`,
  unsupported: 'Offline use needs the built app, opened over HTTPS or from this computer, outside a private window.',
  'quota-exceeded': 'The browser has no room for the app. Free some space on this device.',
  'storage-denied': 'The browser does not let this site keep files, as in some private windows.',
  'download-failed': 'The download did not finish. It needs a connection to the server that Speck came from.',
});
