import { expect, test } from 'vitest';
import { getShortcutKey } from '../../../src/ui/common/shortcut-key.ts';

test.each([
  ['Ukrainian', 'ч', 'KeyX', 'x'],
  ['Ukrainian', 'Ю', 'Period', '.'],
  ['Greek', 'ψ', 'KeyC', 'c'],
  ['Thai', 'ื', 'KeyN', 'n'],
  ['German', 'z', 'KeyY', 'z'],
  ['Turkish', 'ç', 'KeyB', 'ç'],
  ['Dvorak', ',', 'KeyW', ','],
  ['any', 'ArrowLeft', 'ArrowLeft', 'ArrowLeft'],
])('in the %s layout, %s on %s is %s', (_, key, code, expected) =>
  expect(getShortcutKey({ key, code })).toBe(expected),
);
