// Regenerates the files of the first screen's samples: `node scripts/samples/generate.ts`. Needs GDAL and FFmpeg.
import { resolve } from 'node:path';
import { writeMappingSample } from './mapping.ts';
import { writeSearchSample } from './search.ts';
import { writeTrafficSample } from './traffic.ts';

const outputDirectory = resolve(import.meta.dirname, '../../src/ui/sample/files');
for (const writeSample of [writeSearchSample, writeTrafficSample, writeMappingSample])
  await writeSample(outputDirectory);
