import { createStore } from '../core/store.ts';

interface InstallPromptEvent extends Event {
  prompt(): Promise<unknown>;
}

/** `install` is set while the browser offers installation. Only Chromium does, once per page load. */
export const installPromptStore = createStore<{ install?: () => void }>({});

const clearInstallPrompt = (): void => installPromptStore.setState({ install: undefined });

addEventListener('appinstalled', clearInstallPrompt);
addEventListener('beforeinstallprompt', (event) => {
  installPromptStore.setState({
    install: () => void (event as InstallPromptEvent).prompt().finally(clearInstallPrompt),
  });
});
