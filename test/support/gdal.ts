import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

const SYSTEM_PYTHON = '/usr/bin/python3';
const hasGdal = spawnSync('gdalinfo', ['--version']).status === 0;

/** Runs a GDAL tool and returns its standard output. `line` is split at whitespace, and `rest` is not. */
export function runGdal(line: string, rest: string[] = [], input?: string): string {
  const [tool, ...args] = line.trim().split(/\s+/);
  return execFileSync(tool!, [...args, ...rest], { input, encoding: 'utf8', stdio: 'pipe', maxBuffer: 1e8 });
}

/** Runs the system's Python, which has GDAL's bindings. Skips the test if it does not. */
export function runGdalPython(context: { skip(note: string): void }, args: string[]): string {
  if (spawnSync(SYSTEM_PYTHON, ['-c', 'import osgeo']).status !== 0) context.skip("needs GDAL's Python bindings");
  return runGdal(SYSTEM_PYTHON, args);
}

/** Returns a function from a name to a path in the test's temporary directory. Skips the test if GDAL is missing. */
export function requireGdal(context: { skip(note: string): void }): (name: string) => string {
  if (!hasGdal) context.skip("needs GDAL's command-line tools");
  const directory = mkdtempSync(join(tmpdir(), 'speck-gdal-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return (name) => join(directory, name);
}

/** Returns the pixel coordinates of `locations` in a GeoTIFF, by gdaltransform. */
export function projectWithGdal(path: string, locations: { longitude: number; latitude: number }[]) {
  const input = locations.map(({ longitude, latitude }) => `${longitude} ${latitude}\n`).join('');
  const lines = runGdal('gdaltransform -i -t_srs EPSG:4326', [path], input).trim().split('\n');
  return lines.map((line) => line.split(' ').map(Number)).map(([x, y]) => ({ x: x!, y: y! }));
}
