import assert from 'node:assert/strict';
import { execFileSync, execSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import sharp from 'sharp';
import { build, createServer, preview } from 'vite';
import { createSampleScene } from './sample-scene.ts';
import { launchChromium } from './chromium.ts';

// Usage: check-install.ts PROJECT. Checks the package that is installed in PROJECT, with the examples of docs/command.md.

const project = resolve(process.argv[2]!);
const writeProjectFile = (name: string, content: string | Buffer) => writeFileSync(join(project, name), content);
const readProjectFile = (name: string) => readFileSync(join(project, name), 'utf8');
const commandOptions = { cwd: project, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] } as const;

/** Returns the manual's code blocks in `language`. */
function listExamples(language: string): string[] {
  const pattern = new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms');
  return Array.from(readFileSync('docs/command.md', 'utf8').matchAll(pattern), (match) => match[1]!);
}

/** Writes the sample scene as a photo and as a mosaic of 7-cm pixels, and an area that contains the mosaic. */
async function writeInputs(): Promise<void> {
  for (const name of ['flight', 'mosaics']) mkdirSync(join(project, name));
  writeProjectFile(
    'flight/first.jpg',
    await sharp(Buffer.from(createSampleScene().svg)).jpeg({ quality: 92 }).toBuffer(),
  );
  execSync(
    'gdal_translate -q -a_srs EPSG:32631 -a_ullr 500000 170 500112 100 flight/first.jpg mosaics/site.tif',
    commandOptions,
  );
  const ring = [
    [2.99, 0],
    [3.01, 0],
    [3.01, 0.01],
    [2.99, 0.01],
    [2.99, 0],
  ];
  writeProjectFile('lots.geojson', JSON.stringify({ type: 'Polygon', coordinates: [ring] }));
}

async function checkServer(): Promise<void> {
  using child = spawn(join(project, 'node_modules/.bin/speck'), ['--port', '0']);
  const url = /http\S+/.exec(String(await once(child.stdout, 'data')))![0];
  const model = readdirSync(join(project, 'node_modules/speck/dist/app/assets')).find((name) => name.endsWith('.onnx'));
  for (const path of ['', `assets/${model}`]) {
    const { ok, headers } = await fetch(url + path, { method: 'HEAD' });
    assert(ok && headers.has('Cross-Origin-Embedder-Policy'), `/${path} is not served with the isolation headers.`);
  }
}

function checkCommandExamples(): void {
  const output = execSync(`set -e\n${listExamples('sh').join('')}`, commandOptions);
  const { finds, areas } = JSON.parse(output.trim().split('\n').at(-1)!);
  assert(finds.Car > 0);
  assert.deepEqual(areas[0].finds, finds);
  assert.match(readProjectFile('finds.csv'), /first\.jpg,done,Car/);
  assert.match(readProjectFile('review.speck'), /^PK/);
  assert.match(execSync('ogrinfo -q cars.gpkg finds', commandOptions), / POINT /);
}

/** Resolves to the output of the first example, which prints detections. */
function checkLibraryExamples(): string {
  const outputs = listExamples('js').map((code, index) => {
    writeProjectFile(`example-${index}.ts`, code);
    const options = '--ignoreConfig --noEmit --strict --module nodenext --target esnext'.split(' ');
    execFileSync(resolve('node_modules/.bin/tsc'), [...options, `example-${index}.ts`], {
      cwd: project,
      stdio: 'inherit',
    });
    return execFileSync(process.execPath, [`example-${index}.ts`], commandOptions);
  });
  assert.match(outputs[0]!, /^Car at \d+, \d+/m);
  assert.match(outputs[1]!, /^0\.95\d* 1$.*id: 1/ms);
  return outputs[0]!;
}

/** Runs the first example in a Vite app without configuration, built and in development. */
async function checkViteApp(expectedOutput: string): Promise<void> {
  const photo = "await (await fetch(new URL('./flight/first.jpg', import.meta.url))).blob()";
  writeProjectFile('main.js', `${listExamples('js')[0]!.replace("'flight/first.jpg'", photo)}console.log('finished');`);
  writeProjectFile('index.html', '<script type="module" src="main.js"></script>');
  const config = {
    root: project,
    configFile: false,
    logLevel: 'error',
    server: { port: 0 },
    preview: { port: 0 },
  } as const;
  await build(config);
  await using browser = await launchChromium([]);
  for (const startServer of [() => preview(config), async () => (await createServer(config)).listen()]) {
    const server = await startServer();
    const page = await browser.newPage();
    const lines: string[] = [];
    page.on('console', (message) => message.type() === 'log' && lines.push(message.text()));
    await Promise.all([
      Promise.race([
        page.waitForEvent('console', { predicate: (message) => message.text() === 'finished', timeout: 300_000 }),
        new Promise((_, reject) => page.on('pageerror', reject)),
      ]),
      page.goto(server.resolvedUrls!.local[0]!, { timeout: 300_000 }),
    ]);
    assert.equal(lines.join('\n'), `${expectedOutput}finished`);
    await server.close();
  }
}

await writeInputs();
await checkServer();
checkCommandExamples();
await checkViteApp(checkLibraryExamples());
