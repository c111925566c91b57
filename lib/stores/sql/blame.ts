import { toFault } from '../../core/classify.js';
import { Fault } from '../../core/errors.js';
import { Unverifiable } from '../store.js';

/** Says which resource a failure is about, unless it already does. */
export function blaming(resource: string): (error: unknown) => never {
  return (error) => {
    const fault = toFault(error);
    if (fault.resource !== undefined) throw fault;
    if (fault instanceof Unverifiable) throw new Unverifiable(fault.message, resource);
    throw new Fault(fault.errorClass, fault.message, resource);
  };
}
