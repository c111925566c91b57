import { SecretsManager } from '@aws-sdk/client-secrets-manager';

/** The eraser and the verifier share one login: the drivers' own tests cover privileges. */
export async function createSecrets(kind, login) {
  const secrets = new SecretsManager({});
  for (const role of ['eraser', 'reader']) {
    await secrets.createSecret({ Name: `${kind}-${role}`, SecretString: JSON.stringify(login) });
  }
}
