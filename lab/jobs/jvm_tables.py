"""Checks each region's rows against that region's table, which an executor loads once and then keeps.

Two tables fit and all three do not. So an executor dies every few tasks, and its replacement carries on.
Arguments: the function that loads a table (native_index or lookup_table), and a table's MiB.
"""

import sys

from common import session, slow_rows, write

REGIONS = 3

load, mib = sys.argv[1:]
spark = session()
region = f"(spark_partition_id() div 2) % {REGIONS}"
write(slow_rows(spark, tasks=12, seconds=3).where(f"{load}({region}, {mib})"))
spark.stop()
