import { existsSync } from 'node:fs';
import { App, CfnOutput, Stack } from 'aws-cdk-lib';
import { CatalogError } from '../../lib/catalog/problems.js';
import { Closeout } from '../closeout.js';

export function addStack(app: App): Stack {
  const catalog = String(app.node.tryGetContext('catalog') ?? 'closeout.yaml');
  if (!existsSync(catalog)) {
    const message = 'does not exist. Write one, starting from examples/closeout.example.yaml, or pass -c catalog=FILE';
    throw new CatalogError([{ file: catalog, path: [], message }]);
  }
  const stack = new Stack(app, app.node.tryGetContext('stackName') ?? 'Closeout', {
    description: 'Closeout: settles, erases and verifies closed tenants',
  });
  const closeout = new Closeout(stack, 'Closeout', { catalog, restoredTable: app.node.tryGetContext('restoredTable') });
  new CfnOutput(stack, 'ApiUrl', { value: closeout.apiUrl });
  new CfnOutput(stack, 'TableName', { value: closeout.table.tableName });
  new CfnOutput(stack, 'AlarmTopicArn', { value: closeout.alarmTopic.topicArn });
  new CfnOutput(stack, 'EventBusName', { value: closeout.eventBus.eventBusName });
  new CfnOutput(stack, 'EraserRoleArn', { value: closeout.eraserRole.roleArn });
  new CfnOutput(stack, 'VerifierRoleArn', { value: closeout.verifierRole.roleArn });
  new CfnOutput(stack, 'EraserStoreRoleArn', { value: closeout.eraserStoreRole.roleArn });
  new CfnOutput(stack, 'VerifierStoreRoleArn', { value: closeout.verifierStoreRole.roleArn });
  return stack;
}

/** Synthesizes one stack that holds only Closeout, from the context values `catalog`, `stackName` and `restoredTable`. */
export function runApp(): void {
  const app = new App({ autoSynth: false });
  try {
    addStack(app);
    app.synth();
  } catch (error) {
    if (!(error instanceof CatalogError)) throw error;
    console.error(error.message);
    process.exitCode = 1;
  }
}
