import { expose } from '../src/core/rpc.ts';
import { DetectorService } from './detector-service.ts';

expose(new DetectorService());
