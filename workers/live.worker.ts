import { expose } from '../src/core/rpc.ts';
import { LiveService } from './live-service.ts';

expose(new LiveService());
