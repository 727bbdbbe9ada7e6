"""Fails after some work on its first attempt, and succeeds on its second. For cluster mode."""

import os

from common import session, slow_rows, write

attempt = int(os.environ["CONTAINER_ID"].split("_")[-2])
spark = session()
write(slow_rows(spark, tasks=8, seconds=2))
if attempt == 1:
    raise RuntimeError("the output database is not reachable")
write(slow_rows(spark, tasks=4, seconds=2))
spark.stop()
