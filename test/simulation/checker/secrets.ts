import { SECRET } from '../units.js';

function holdsSecret(value) {
  if (typeof value === 'string') return value.includes(SECRET);
  if (typeof value !== 'object') return false;
  for (const name in value) if (name.includes(SECRET) || holdsSecret(value[name])) return true;
  return false;
}

/**
 * P6. No record, certificate, log line, metric, message, event or handler's error holds a raw id, key, account, linked
 * value or credential. Every injected error quotes some.
 */
export class SecretChecker {
  constructor(sim) {
    this.sim = sim;
  }

  inspect(what, value) {
    if (holdsSecret(value)) this.sim.violate('P6', `${what} holds tenant data: ${JSON.stringify(value)}`);
  }
}
