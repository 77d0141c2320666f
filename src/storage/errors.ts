import { defineErrors } from '../core/errors.ts';

export const storageErrors = defineErrors('storage', {
  'survey-deleted': 'The survey was deleted, so nothing was added.',
  'newer-analysis': "This video's results are from a newer Speck. Update to open them.",
  'damaged-analysis': "This video's stored results are damaged. Remove the video from the survey and add it again.",
  'model-not-stored': 'The browser would not store the model. If this is a private window, use an ordinary one.',
  'photo-removed': 'This photo has been removed.',
  'survey-deleted-while-saving': 'The survey was deleted while it was being saved.',
  'newer-survey-file': ({ fileName }: { fileName: string }) => `${fileName} is from a newer Speck. Update to open it.`,
  'damaged-survey-file': ({ fileName, reason }: { fileName: string; reason: string }) =>
    `${fileName} is damaged, or is not a Speck survey. Nothing was changed.\n(${reason})`,
  'import-expired': ({ fileName }: { fileName: string }) => `Opening ${fileName} was interrupted. Open it again.`,
  'deletion-purged': 'It is too late to undo this.',
  'item-added-again': ({ path }: { path: string }) => `${path} cannot be restored, since it has been added again.`,
  'no-open-survey': 'No survey is open.',
  'disk-full':
    'The disk is full, so this was not saved. Everything saved before is safe. Free some space and try again.',
  'damaged-run': "This photo's stored results are damaged. Run it again.",
});
