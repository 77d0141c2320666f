import * as z from 'zod';
import { createObjectCodec, defineCodec } from '../core/codec.ts';
import { DEFAULT_DETECTION_SETTINGS, type DetailLevel, type NmsMetric } from '../detection/settings.ts';
import type { BackendChoice } from '../inference/backend.ts';
import { overlayMaskCodec, trafficSettingsCodec } from '../storage/codecs/version-2-traffic.ts';
import type { TrafficSettings } from '../survey/traffic-settings.ts';
import type { OverlayMask } from '../tracking/overlay-masks.ts';

export interface UserSettings {
  detail: DetailLevel;
  /** Absent for the model that is best for each use. */
  modelId?: string;
  /** The initial settings of a traffic study. */
  trafficDefaults?: TrafficSettings;
  backend: BackendChoice;
  nmsMetric: NmsMetric;
  /** The label of the class or group for which the live search sounds an alert. */
  liveAlertLabel?: string;
  liveMasks?: OverlayMask[];
}

export const DEFAULT_USER_SETTINGS: UserSettings = {
  detail: DEFAULT_DETECTION_SETTINGS.detail,
  backend: 'auto',
  nmsMetric: DEFAULT_DETECTION_SETTINGS.nmsMetric,
};

/** The version of the stored form that `userSettingsCodec` reads and writes. */
export const USER_SETTINGS_VERSION = 1;

/** A value that is missing or invalid decodes to its default. */
export const userSettingsCodec = defineCodec<UserSettings>()(
  createObjectCodec(
    {
      detail: z.enum(['quick', 'standard', 'thorough']).catch(DEFAULT_USER_SETTINGS.detail),
      modelId: z.string().optional().catch(undefined),
      liveAlertLabel: z.string().optional().catch(undefined),
      liveMasks: z.array(overlayMaskCodec).optional().catch(undefined),
      backend: z.enum(['auto', 'wasm', 'webgpu']).catch(DEFAULT_USER_SETTINGS.backend),
      nms: z.enum(['gcd', 'iou']).catch(DEFAULT_USER_SETTINGS.nmsMetric),
      trafficDefaults: trafficSettingsCodec.optional().catch(undefined),
    },
    { nms: 'nmsMetric' },
  ),
);
