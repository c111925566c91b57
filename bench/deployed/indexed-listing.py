"""Starts the emulator with a sorted index of versioned keys, so that a listing costs what its page does, as in S3.

Its own listing walks every key that it holds. For a huge tenant that would take one of the machine's cores.
The listing's code is unchanged: it is only shown fewer keys.
"""

from bisect import bisect_left
from contextvars import ContextVar

from ministack.app import main
from ministack.services import s3

keys = []
added = []
indexed = set()
page = ContextVar("page", default=None)
list_versions = s3._list_object_versions


class IndexedVersions(s3.AccountScopedDict):
    def setdefault(self, key, default=None):
        if key not in indexed:
            indexed.add(key)
            added.append(key)
        return super().setdefault(key, default)

    def __iter__(self):
        return super().__iter__() if page.get() is None else iter(page.get())


def keys_of_page(bucket, query):
    prefix, delimiter = s3._qp(query, "prefix", ""), s3._qp(query, "delimiter", "")
    # Besides the page: the marker's own key, and one that shows whether there is more.
    room = int(s3._qp(query, "max-keys", "1000")) + 2
    at = bisect_left(keys, (bucket, max(prefix, s3._qp(query, "key-marker", ""))))
    live = []
    while len(live) < room and at < len(keys) and keys[at][0] == bucket and keys[at][1].startswith(prefix):
        gone = at
        while gone < len(keys) and keys[gone] not in s3._object_versions:
            gone += 1
        if gone > at:
            indexed.difference_update(keys[at:gone])
            del keys[at:gone]
            continue
        key = keys[at][1]
        live.append(keys[at])
        cut = key.find(delimiter, len(prefix)) if delimiter else -1
        # One key stands for its whole folder.
        at = at + 1 if cut < 0 else bisect_left(keys, (bucket, key[: cut + 1] + "\U0010ffff"), at + 1)
    return live


def list_one_page(bucket, query):
    if not s3._bucket_versioning.get(bucket):
        return list_versions(bucket, query)
    if added:
        keys.extend(added)
        keys.sort()
        added.clear()
    record = s3._ensure_bucket(bucket)
    objects, token = record["objects"], page.set(keys_of_page(bucket, query))
    record["objects"] = {key: objects[key] for _, key in page.get() if key in objects}
    try:
        return list_versions(bucket, query)
    finally:
        record["objects"] = objects
        page.reset(token)


s3._object_versions = IndexedVersions()
s3._list_object_versions = list_one_page
main()
