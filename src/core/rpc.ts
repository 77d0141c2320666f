import { transferHandlers } from 'comlink';
import { SpeckError, toErrorRecord, type ErrorRecord } from './errors.ts';

// Comlink, with the code and parameters of a thrown SpeckError carried across. Both ends must import it from here.
export { expose, proxy, releaseProxy, transfer, wrap, type Remote } from 'comlink';

const defaultHandler = transferHandlers.get('throw')!;

transferHandlers.set('throw', {
  canHandle: defaultHandler.canHandle,
  serialize(thrown) {
    const { value } = thrown as { value: unknown };
    return value instanceof SpeckError ? [{ errorRecord: toErrorRecord(value) }, []] : defaultHandler.serialize(thrown);
  },
  deserialize(serialized) {
    const { errorRecord } = serialized as { errorRecord?: ErrorRecord };
    if (errorRecord) throw new SpeckError(errorRecord);
    return defaultHandler.deserialize(serialized);
  },
});
