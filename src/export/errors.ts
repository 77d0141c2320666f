import { defineErrors } from '../core/errors.ts';

export const exportErrors = defineErrors('export', {
  'no-positions': 'No searched photo has a position, so there is nothing to put on a map. CSV gives pixel positions.',
  'survey-changed': 'Another survey was opened during the export. Export again.',
  'no-results': ({ photoCount }: { photoCount: number }) =>
    `${photoCount === 1 ? 'This photo has no results' : 'No photo has results'} to export, and an empty file would read as "nothing found".`,
  'photo-removed': 'A photo was removed during the export. Export again.',
});
