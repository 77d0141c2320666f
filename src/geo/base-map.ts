import * as z from 'zod';
import { georeferenceSchema } from './georeference.ts';

const file = z.custom<Blob>((value) => value instanceof Blob);

export const baseMapSchema = z.object({
  /** Unique: the file's name, or the tile address. */
  name: z.string(),
  addedAt: z.number(),
  isVisible: z.boolean(),
  /** Plain text. */
  attribution: z.string(),
  /** West, south, east and north, in degrees. Absent for a tile server. */
  bounds: z.tuple([z.number(), z.number(), z.number(), z.number()]).optional(),
  source: z.discriminatedUnion('kind', [
    z.object({ kind: z.enum(['raster-tiles', 'vector-tiles']), file, minZoom: z.number(), maxZoom: z.number() }),
    z.object({ kind: z.literal('geotiff'), file, georeference: georeferenceSchema.options[1] }),
    z.object({ kind: z.literal('online'), urlTemplate: z.string() }),
  ]),
});

/** A base map belongs to the device, so no survey file can make another device contact a tile server. */
export type BaseMap = z.infer<typeof baseMapSchema>;
