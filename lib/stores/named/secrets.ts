import {
  DeleteSecretCommand,
  DescribeSecretCommand,
  ListSecretsCommand,
  RemoveRegionsFromReplicationCommand,
  type SecretListEntry,
  SecretsManagerClient,
} from '@aws-sdk/client-secrets-manager';
import { DAY } from '../../core/duration.js';
import { RECOVERY_DAYS } from './kind.js';
import { type Context, ifNotFound, type Named, type Service } from './service.js';

export function secretsService({ aws, clock }: Context): Service {
  const client = new SecretsManagerClient({ ...aws });

  function problemOf({ OwningService, PrimaryRegion = aws.region }: SecretListEntry): string | undefined {
    if (OwningService) return 'is managed by another AWS service. Delete it there';
    if (PrimaryRegion === aws.region) return undefined;
    return `is a replica, which goes with its original. Give the resource region: ${PrimaryRegion}`;
  }

  function named(secret: SecretListEntry): Named {
    const { Name: name = '', ARN: arn, DeletedDate } = secret;
    if (!DeletedDate) return { name, arn, problem: problemOf(secret) };
    // AWS's reference gives this date both as the window's start and as its end.
    const at = DeletedDate.getTime();
    return { name, arn, recoverableUntil: at > clock.now() + DAY ? at : at + RECOVERY_DAYS * DAY };
  }

  const describe = (SecretId: string | undefined, abortSignal: AbortSignal) =>
    client.send(new DescribeSecretCommand({ SecretId }), { abortSignal }).catch(ifNotFound(undefined));

  return {
    middlewareStack: client.middlewareStack as Service['middlewareStack'],
    async list(start, NextToken, abortSignal) {
      const Filters = start ? [{ Key: 'name' as const, Values: [start] }] : undefined;
      const input = { Filters, NextToken, MaxResults: 100, IncludePlannedDeletion: true };
      const reply = await client.send(new ListSecretsCommand(input), { abortSignal });
      return { items: (reply.SecretList ?? []).map(named), next: reply.NextToken };
    },
    async describe(name, signal) {
      const secret = await describe(name, signal);
      return secret?.Name === name ? named(secret) : undefined;
    },
    async remove({ arn: SecretId }, abortSignal) {
      const secret = await describe(SecretId, abortSignal);
      if (!secret || secret.DeletedDate) return false;
      const RemoveReplicaRegions = (secret.ReplicationStatus ?? []).flatMap(({ Region }) => Region ?? []);
      if (RemoveReplicaRegions.length > 0) {
        await client.send(new RemoveRegionsFromReplicationCommand({ SecretId, RemoveReplicaRegions }), { abortSignal });
      }
      await client.send(new DeleteSecretCommand({ SecretId, RecoveryWindowInDays: RECOVERY_DAYS }), { abortSignal });
      return true;
    },
    close: () => client.destroy(),
  };
}
