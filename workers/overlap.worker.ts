import { expose } from '../src/core/rpc.ts';
import { OverlapMatcher } from '../src/pipeline/overlap-matcher.ts';

expose(new OverlapMatcher());
