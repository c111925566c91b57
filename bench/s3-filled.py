"""Starts the emulator with indexed listings, and a quick way to fill a versioned bucket.

A put of the key `FILL` makes one version for each line of its body. Over HTTP the emulator takes about 1,000 puts a
second, which would be most of a benchmark's time.
"""

import gc
import os
import runpy

# The emulator takes four times as long to check a key against a session's policy as to delete it. That would fall on
# Closeout alone, since the peers have the account's own credentials.
os.environ["AUTH"] = "false"

# Otherwise the emulator stops every second or so to walk all the objects that it holds, for every side alike.
gc.disable()

from ministack.services import s3

CONTENTS = b"contents"
put_object = s3._put_object


def put_or_fill(bucket, key, body, headers):
    if key != "FILL":
        return put_object(bucket, key, body, headers)
    objects = s3._ensure_bucket(bucket)["objects"]
    record = s3._build_object_record(CONTENTS, {}, etag=f'"{s3.md5_hash(CONTENTS)}"')
    for line in body.decode().splitlines():
        prior, objects[line] = objects.get(line), dict(record)
        s3._record_object_version(bucket, line, prior, objects[line], CONTENTS)
    return 200, {"Content-Length": "0"}, b""


s3._put_object = put_or_fill
runpy.run_path(os.path.join(os.path.dirname(__file__), "deployed", "indexed-listing.py"))
