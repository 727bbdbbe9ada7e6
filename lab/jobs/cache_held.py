"""Reads a cache twice and holds it through long, unrelated work. With the argument "fixed", it lets go first."""

import sys

from common import session, slow_rows, wide_rows, write

spark = session()
rows = wide_rows(spark, 200_000, tasks=8).where("remote_call(id, if(id % 1000 = 0, 20, 0))").persist()
write(rows.where("id % 2 = 0"))
write(rows.where("id % 2 = 1"))
if "fixed" in sys.argv:
    rows.unpersist()
write(slow_rows(spark, tasks=16, seconds=2))
spark.stop()
