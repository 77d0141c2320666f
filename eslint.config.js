import { isBuiltin } from 'node:module';
import { dirname, relative, resolve, sep } from 'node:path';
import js from '@eslint/js';
import reactHooks from 'eslint-plugin-react-hooks';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

/** Modules of src/. Each imports only from earlier layers, and so not from the others of its own. */
const LAYERS = [
  ['core'],
  ['detection', 'registration', 'geo'],
  ['tracking', 'survey'],
  ['counting', 'geolocation', 'ranking'],
  ['results', 'export'],
  ['media', 'inference', 'storage'],
  ['pipeline'],
  ['app', 'offline', 'workers'],
  ['ui', 'cli'],
];
const PURE_MODULES = LAYERS.slice(0, 5).flat();

/** Directories of src/ui, under the same rule. One that is not listed is a screen. */
const UI_LAYERS = [['common', 'sample'], ['state', 'viewer'], ['survey'], ['SCREEN'], ['shell'], ['main.tsx']];

/** Packages that only some modules may import. */
const PACKAGE_OWNERS = [
  [/^(onnxruntime|@litertjs)/, ['inference']],
  [/^(react|zustand|radix-ui|lucide-react|@tanstack\/react)/, ['ui']],
  [/^comlink/, ['core']],
  [/^#inference-runtime/, ['inference']],
  [/^(dexie|mediabunny|sharp|workbox|#image-codec)/, LAYERS.slice(5).flat()],
];

/** Globals that Node and browsers share, but that do I/O or describe the platform. */
const IO_GLOBALS = ['fetch', 'navigator', 'localStorage', 'sessionStorage', 'WebSocket', 'BroadcastChannel', 'console'];
const PLATFORM_GLOBALS = Object.keys({ ...globals.browser, ...globals.worker, ...globals.node }).filter(
  (name) => IO_GLOBALS.includes(name) || !(name in globals['shared-node-browser'] || name in globals.builtin),
);

/** Returns a file's module and its directory within that. */
function locateFile(path) {
  const parts = relative(import.meta.dirname, path).split(sep);
  return parts[0] === 'src' ? parts.slice(1) : parts;
}

function findLayer(layers, name) {
  return layers.findIndex((names) => names.includes(name));
}

function findUiLayer(directory) {
  return findLayer(UI_LAYERS, UI_LAYERS.flat().includes(directory) ? directory : 'SCREEN');
}

/** Returns why `filename` may not import `specifier`, or undefined if it may. */
function checkImport(filename, specifier, isTypeOnly) {
  const [module, directory] = locateFile(filename);
  if (!specifier.startsWith('.')) {
    const owners = PACKAGE_OWNERS.find(([pattern]) => pattern.test(specifier))?.[1];
    if (owners && !owners.includes(module)) return `Only ${owners.join(', ')} may import ${specifier}.`;
    return isBuiltin(specifier) && PURE_MODULES.includes(module) ? `${module} must not depend on Node.` : undefined;
  }
  const [target, targetDirectory] = locateFile(resolve(dirname(filename), specifier));
  if (target === module) {
    const isAllowed =
      module !== 'ui' || directory === targetDirectory || findUiLayer(targetDirectory) < findUiLayer(directory);
    return isAllowed ? undefined : `ui/${directory} may not import ui/${targetDirectory}.`;
  }
  if (target === 'workers')
    return module === 'app' && isTypeOnly ? undefined : 'Only app may import from workers, and only types.';
  const isException = target === 'package.json' || (directory === 'service-worker.ts' && target === 'offline');
  const targetLayer = findLayer(LAYERS, target);
  const ownLayer = module === 'index.ts' ? LAYERS.length - 1 : findLayer(LAYERS, module);
  return isException || (targetLayer >= 0 && targetLayer < ownLayer)
    ? undefined
    : `${module} may not import ${target}.`;
}

const layersRule = {
  create: (context) => ({
    'ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration, TSImportType'(node) {
      if (typeof node.source?.value !== 'string') return;
      const message = checkImport(context.filename, node.source.value, node.importKind === 'type');
      if (message) context.report({ node, message });
    },
  }),
};

export default defineConfig(
  { ignores: ['dist', 'test/.output', 'models'] },
  js.configs.recommended,
  typescript.configs.strict,
  typescript.configs.stylistic,
  {
    rules: {
      // With noUncheckedIndexedAccess, every read of a typed array needs one.
      '@typescript-eslint/no-non-null-assertion': 'off',
      '@typescript-eslint/no-empty-function': 'off',
      // An indexed loop over a typed array is several times as fast.
      '@typescript-eslint/prefer-for-of': 'off',
      '@typescript-eslint/no-unused-vars': ['error', { ignoreUsingDeclarations: true }],
      'max-depth': ['error', 5],
    },
  },
  {
    files: ['src/**', 'workers/**'],
    plugins: { speck: { rules: { layers: layersRule } } },
    rules: {
      'speck/layers': 'error',
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
    },
  },
  {
    files: PURE_MODULES.map((module) => `src/${module}/**`),
    rules: { 'no-restricted-globals': ['error', { globals: PLATFORM_GLOBALS, checkGlobalObject: true }] },
  },
  {
    files: ['src/ui/**'],
    plugins: { 'react-hooks': reactHooks },
    rules: { 'react-hooks/rules-of-hooks': 'error', 'react-hooks/exhaustive-deps': 'error' },
  },
  {
    files: ['test/**'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector: "ExpressionStatement > CallExpression[callee.object.name='fc'][callee.property.name='assert']",
          message: 'Await fc.assert, or the test passes before the property is checked.',
        },
      ],
    },
  },
);
