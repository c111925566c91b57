import { S3 } from '@aws-sdk/client-s3';

const POOL = ['files', 'store'];

export async function openS3() {
  const client = new S3({});
  const keysIn = async (Bucket) => ((await client.listObjectsV2({ Bucket })).Contents ?? []).map(({ Key }) => Key);
  for (const Bucket of POOL) await client.createBucket({ Bucket });
  return {
    async fill(Bucket, items) {
      if (!POOL.includes(Bucket)) await client.createBucket({ Bucket });
      await Promise.all(items.map(({ key }) => client.putObject({ Bucket, Key: key, Body: 'x' })));
    },
    existing: async (buckets) =>
      (await client.listBuckets({})).Buckets.map(({ Name }) => Name).filter((name) => buckets.includes(name)),
    read: async (Bucket) => (await keysIn(Bucket)).map((key) => ({ key, body: {} })),
    async clear(Bucket) {
      const Objects = (await keysIn(Bucket)).map((Key) => ({ Key }));
      if (Objects.length > 0) await client.deleteObjects({ Bucket, Delete: { Objects } });
      if (!POOL.includes(Bucket)) await client.deleteBucket({ Bucket });
    },
    close: () => client.destroy(),
  };
}
