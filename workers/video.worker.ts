import { expose } from '../src/core/rpc.ts';
import { VideoService } from './video-service.ts';

expose(new VideoService());
