import { expose } from '../src/core/rpc.ts';
import { CoverageService } from './coverage-service.ts';

expose(new CoverageService());
