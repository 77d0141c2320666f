import { getErrorMessage } from '../../core/errors.ts';

export interface UnmetRequirement {
  title: string;
  advice: string;
}

/** Tests for the newest APIs that Speck uses. */
function isRecentBrowser(): boolean {
  return 'groupBy' in Map && 'any' in AbortSignal && 'Iterator' in globalThis;
}

/** Returns the first requirement that this browser does not meet, if any. */
export function checkBrowserRequirements(): UnmetRequirement | undefined {
  // Over plain HTTP, browsers disable Web Crypto, Web Locks, the camera and service workers.
  if (!isSecureContext) {
    return {
      title: 'Speck needs a secure address',
      advice:
        'Open it at an address that starts with https://, or at localhost on the computer that serves it. Browsers allow offline use and the camera nowhere else.',
    };
  }
  if (!isRecentBrowser()) {
    return {
      title: 'Speck needs a newer browser',
      advice: 'Update it to Chrome or Edge 122, Firefox 131, Safari 18.4, or later.',
    };
  }
  if (!('WebAssembly' in globalThis && 'locks' in navigator)) {
    return {
      title: 'Speck needs WebAssembly and Web Locks',
      advice: 'This browser has them turned off, as in Lockdown Mode. Make an exception for this site.',
    };
  }
}

export function describeStorageFailure(error: unknown): UnmetRequirement {
  return {
    title: 'Speck cannot open its storage',
    advice: `Results are kept on this device. Allow this site to store cookies and site data, check that the disk is not full, and reload. (${getErrorMessage(error)})`,
  };
}
