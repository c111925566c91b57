import { App } from 'aws-cdk-lib';
import { SharedStack } from './shared.js';
import { SiloStack } from './silo.js';

const app = new App();
new SharedStack(app, 'Shared', { gracePeriod: '30d', auditRetention: '2y' });

// Onboarding deploys each silo with -c silo=ID. A list of silos here would bring a closed one back at the next deploy.
const silo: string | undefined = app.node.tryGetContext('silo');
if (silo) new SiloStack(app, silo);
