"""Persists rows that only one query reads. With the argument "fixed", it does not persist them."""

import sys

from common import session, slow_rows, wide_rows, write

spark = session()
rows = wide_rows(spark, 200_000, tasks=8).where("remote_call(id, if(id % 1000 = 0, 100, 0))")
if "fixed" not in sys.argv:
    rows = rows.persist()
write(rows)
rows.unpersist()
write(slow_rows(spark, tasks=4, seconds=2))
spark.stop()
