import { defineErrors } from '../core/errors.ts';

export const detectionErrors = defineErrors('detection', {
  'invalid-manifest': ({ issues }: { issues: string }) => `The model's manifest is not valid.\n${issues}`,
});

/** Failures of the inference backend and not of the image, so that another backend may finish the job. */
export const backendErrors = defineErrors('backend', {
  'non-finite-output': 'The model gave values that are not numbers.',
  'implausible-output': 'The model gave values that no picture could cause.',
  'gpu-mismatch': "Its results for a test picture differ from the processor's.",
  'run-failed': ({ cause }: { cause: string }) => `The model could not be run: ${cause}`,
  'start-failed': ({ cause }: { cause: string }) => `The model could not be started: ${cause}`,
  timeout: 'The model stopped responding.',
  'device-lost': ({ reason }: { reason: string }) => `The device was lost. ${reason}`,
});
