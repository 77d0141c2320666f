import { defineErrors } from '../core/errors.ts';

export const appErrors = defineErrors('app', {
  'missing-preview': ({ path }: { path: string }) => `${path} has no preview.`,
  'worker-timeout': 'Processing a picture took too long.',
  'missing-original': 'Speck needs the file again. Drop it here.',
  'zones-not-registered': ({ zoneNames }: { zoneNames: string }) =>
    `The ground of ${zoneNames} was not recognised. Draw there by hand.`,
  'survey-changed-during-import': ({ fileName }: { fileName: string }) =>
    `Another survey was opened, so ${fileName} was not added.`,
  'model-removed': 'The model that began this run has been removed. Add it again, or track the video afresh.',
  'too-many-live-frames': ({ frameCount }: { frameCount: number }) =>
    `This survey holds ${frameCount} live frames, which is its limit. Start a new survey, and mask any overlay.`,
  'worker-not-loaded': 'Part of the app could not be loaded. Check the connection and try again.',
  'repeated-crash': 'Speck crashed or was closed three times on this photo. The device may be short of memory.',
  'videos-failed': ({ summary, details }: { summary: string; details: string[] }) => [summary, ...details].join('\n'),
});
