import type { TestProject } from 'vitest/node';
import { ensureBuild } from './build.ts';

declare module 'vitest' {
  export interface ProvidedContext {
    /** Holds the production builds `app`, `cli` and `harness`, with the project's set of models. */
    buildDirectory: string;
  }
}

export default function setUpBuild(project: TestProject): void {
  const models = project.name === 'accuracy' ? 'bundled' : 'tiny';
  project.provide('buildDirectory', ensureBuild(models, ['app', 'cli', 'harness']));
}
