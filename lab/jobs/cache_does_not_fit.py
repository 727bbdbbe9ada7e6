"""Reads four times a cache that is twice the storage pool. With the argument "fixed", it caches on disk."""

import sys

from common import session, wide_rows, write
from pyspark import StorageLevel

# PySpark's own MEMORY_ONLY is serialised. This is the level that Scala and SQL give that name.
MEMORY_ONLY = StorageLevel(useDisk=False, useMemory=True, useOffHeap=False, deserialized=True)

spark = session()
rows = wide_rows(spark, 720_000, tasks=24).where("remote_call(id, if(id % 1000 = 0, 15, 0))")
rows = rows.persist(StorageLevel.DISK_ONLY if "fixed" in sys.argv else MEMORY_ONLY)
for part in range(4):
    write(rows.where(f"id % 4 = {part}"))
spark.stop()
