import { computeCoverage, type AreaCoverage, type CoverageRequest } from '../src/geolocation/coverage.ts';

export class CoverageService {
  computeCoverage(request: CoverageRequest): Promise<AreaCoverage[]> {
    return computeCoverage(request, () => Promise.resolve());
  }
}
