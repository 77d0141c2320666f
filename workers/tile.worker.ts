import { expose } from '../src/core/rpc.ts';
import { TileService } from './tile-service.ts';

expose(new TileService());
