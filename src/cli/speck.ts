#!/usr/bin/env node
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { isIPv6, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import open from 'open';
import packageJson from '../../package.json' with { type: 'json' };
import { getErrorMessage } from '../core/errors.ts';
import { cliErrors } from './errors.ts';
import { HELP_TEXT, parseOptions, type CliOptions } from './options.ts';
import { createAppServer } from './server.ts';

/** This file is built into dist/cli, beside dist/app. */
const APP_DIRECTORY = join(import.meta.dirname, '../app');

async function startServer({ port, host }: CliOptions): Promise<AddressInfo> {
  if (!existsSync(join(APP_DIRECTORY, 'index.html'))) throw cliErrors.createError('missing-build');
  const server = createAppServer(APP_DIRECTORY).listen(port, host);
  await once(server, 'listening').catch((cause: NodeJS.ErrnoException) => {
    // No fallback to a free port: browser storage is per origin, so the user's surveys would be missing there.
    throw cliErrors.createError(cause.code === 'EADDRINUSE' ? 'port-in-use' : 'listen-failed', { host, port, cause });
  });
  return server.address() as AddressInfo;
}

async function runCommand(options: CliOptions): Promise<void> {
  if (options.help) return console.log(HELP_TEXT);
  if (options.version) return console.log(packageJson.version);

  const { address, port } = await startServer(options);
  const host = ['0.0.0.0', '::'].includes(address) ? '127.0.0.1' : options.host;
  const url = `http://${isIPv6(host) ? `[${host}]` : host}:${port}/`;
  console.log(`Speck is at ${url} (Ctrl+C stops it)`);
  if (!address.startsWith('127.') && address !== '::1') {
    console.log('Other devices can reach this port, but their browsers will run Speck only over HTTPS.');
  }
  if (options.open) await open(url).catch(() => console.log('Open that address in your browser.'));
}

const args = process.argv.slice(2);
const isDetect = args[0] === 'detect';
try {
  if (isDetect) process.exitCode = await (await import('./detect/command.ts')).runDetectCommand(args.slice(1));
  else await runCommand(parseOptions(args));
} catch (error) {
  // `parseArgs` appends advice on positional arguments that does not apply to a misspelled option.
  const message = getErrorMessage(error).replace(/ To specify a positional argument.*/, '');
  console.error(`speck: ${message}\nRun "speck ${isDetect ? 'detect ' : ''}--help" for the options.`);
  process.exitCode = 1;
}
