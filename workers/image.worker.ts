import { expose } from '../src/core/rpc.ts';
import { ImageService } from './image-service.ts';

expose(new ImageService());
