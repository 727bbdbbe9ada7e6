"""Two bursts of work, between which the driver waits. Arguments: tasks in a burst, and seconds of waiting."""

import sys
import time

from common import session, slow_rows, write

tasks, pause = map(int, sys.argv[1:])
spark = session()
burst = slow_rows(spark, tasks, seconds=2).where("lookup_table(0L, 250)")
write(burst)
time.sleep(pause)
write(burst)
spark.stop()
