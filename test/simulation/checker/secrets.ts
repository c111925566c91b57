import { SECRET } from '../units.js';

/**
 * P6. No record, certificate, log line, metric, message, event or handler's error holds a raw id, key, account, linked
 * value or credential. Every injected error quotes some.
 */
export class SecretChecker {
  constructor(sim) {
    this.sim = sim;
  }

  inspect(what, value) {
    const text = JSON.stringify(value);
    if (text?.includes(SECRET)) this.sim.violate('P6', `${what} holds tenant data: ${text}`);
  }
}
