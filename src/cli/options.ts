import { parseArgs } from 'node:util';
import { cliErrors } from './errors.ts';

const DEFAULTS = { port: '7725', host: '127.0.0.1' };

export const HELP_TEXT = `Serves Speck to your browser. Photos and videos stay on the device that opens them.

Usage: speck [options]
       speck detect INPUT... --out FILE    (no browser; see "speck detect --help")

  -p, --port <number>   Port to listen on; 0 takes any free one (default: ${DEFAULTS.port})
      --host <address>  Address to listen on (default: ${DEFAULTS.host}, this computer only)
  -o, --open            Open the app in the default browser
  -v, --version         Print the version
  -h, --help            Print this help

The browser keeps surveys separately for each address and port, so use the same ones each time.`;

export interface CliOptions {
  port: number;
  host: string;
  open?: boolean;
  version?: boolean;
  help?: boolean;
}

export function parseOptions(args: string[]): CliOptions {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      port: { type: 'string', short: 'p', default: DEFAULTS.port },
      host: { type: 'string', default: DEFAULTS.host },
      open: { type: 'boolean', short: 'o' },
      version: { type: 'boolean', short: 'v' },
      help: { type: 'boolean', short: 'h' },
    },
  });
  if (positionals[0] !== undefined) throw cliErrors.createError('unknown-command', { value: positionals[0] });
  if (!/^\d+$/.test(values.port) || Number(values.port) > 65535) {
    throw cliErrors.createError('invalid-port', { value: values.port });
  }
  // Node would treat an empty host as all interfaces.
  if (!values.host.trim()) throw cliErrors.createError('invalid-host', { example: DEFAULTS.host });
  return { ...values, port: Number(values.port) };
}
