"""Even, busy tasks. Arguments: how many tasks of two seconds, and the MiB of heap that each executor holds."""

import sys

from common import session, slow_rows, write

tasks, table_mib = map(int, sys.argv[1:])
spark = session()
write(slow_rows(spark, tasks, seconds=2).where(f"lookup_table(0L, {table_mib})"))
spark.stop()
